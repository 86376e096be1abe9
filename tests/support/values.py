"""Reads the arguments, results and events that replay shows."""

import re

from .process import Word
from .tracer import Recording

ADDRESS = re.compile(r"(?<![<\w])0x[0-9a-f]{10,12}\b")


def lines_of(recording: Recording, *options: Word) -> list[str]:
    """replay's lines without their columns or the kernel's events. An address is shown as ADDR."""
    replay = recording.view("replay", "-f", "none", "--no-sched", *options)
    return [ADDRESS.sub("ADDR", line.rstrip()) for line in replay.splitlines()
            if line.strip() and not line.startswith("#") and "/* linux:" not in line]


def calls_of(recording: Recording, *functions: str) -> list[str]:
    """Each call of the functions, or of all, in order and on one line: `name(1, 2) = 3`."""
    calls: list[str] = []
    open_calls: list[int] = []
    for line in map(str.strip, lines_of(recording, "--no-comment", "--no-event")):
        if line.startswith("}"):
            calls[open_calls.pop()] += line[1:].removesuffix(";")
        elif line.endswith(" {"):
            open_calls.append(len(calls))
            calls.append(line.removesuffix(" {"))
        else:
            calls.append(line.removesuffix(";"))
    return [call for call in calls if not functions or call.split("(")[0] in functions]
