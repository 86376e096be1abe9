"""Starts a process, attaches to it, and looks at its code."""

from __future__ import annotations

import contextlib
import itertools
import signal
from pathlib import Path
from typing import Iterable, Iterator

from .process import Process, Word, is_running, wait_until
from .tracer import CALLTRAIL, Recording

NOBODY = 65534
TRAMPOLINE_ROOM = 24  # as in arch/remote.h
Place = tuple[str, range]
_recordings = itertools.count(1)


@contextlib.contextmanager
def running(*command: Word) -> Iterator[Process]:
    """A process that has printed "ready"."""
    with Process(*command) as process:
        process.wait_for_output("ready")
        yield process


@contextlib.contextmanager
def attached(
    pid: int | str, *options: Word, until_exit: bool = False, tool: Word = CALLTRAIL,
    folder: Path = Path(),
) -> Iterator[Recording]:
    """Records during the block, and then detaches as Ctrl-C does. The recording is whole after."""
    path = (folder / f"attached-{next(_recordings)}.data").resolve()
    with Process(tool, "record", "-d", path, "-p", pid, *options) as recorder:
        wait_until(lambda: "attached" in recorder.stderr or not is_running(recorder.pid),
                   "the recorder")
        if "attached" not in recorder.stderr:
            raise AssertionError(recorder.stderr)
        yield Recording(path)
        if not until_exit:
            recorder.signal_group(signal.SIGINT)
        if "keeps its patches" in recorder.wait().checked().stderr:
            raise AssertionError(recorder.stderr)


def code_of(pid: int, places: Iterable[Place] | None = None) -> dict[Place, bytes]:
    """The bytes of each executable mapping of a file, or of the places of an earlier answer."""
    if places is None:
        lines = (line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines())
        places = [(words[5], range(*(int(end, 16) for end in words[0].split("-"))))
                  for words in lines if "x" in words[1] and words[4] != "0"]
    code = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for path, addresses in places:
            memory.seek(addresses.start)
            code[path, addresses] = memory.read(len(addresses))
    return code


def is_restored_after_a_kill(pid: int, original: dict[Place, bytes]) -> bool:
    """What a killed recorder was borrowing stays at the end of a page, after the code."""
    return all(code[:-TRAMPOLINE_ROOM] == original[place][:-TRAMPOLINE_ROOM]
               for place, code in code_of(pid, original).items())
