"""Reads a Perfetto trace through protoc, and insists on the rules of sequences and interning."""

from __future__ import annotations

import ast
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Message = dict[str, Any]
BEGIN, END, INSTANT = 1, 2, 3
CLEARS_STATE, NEEDS_STATE, DEFAULT_CLOCK = 1, 2, 6
REPEATED = ("packet", "annotation", "clock")


def decode(path: Path) -> Message:
    with path.open("rb") as file:
        text = subprocess.run(["protoc", "--decode=Trace", "perfetto.proto"], stdin=file, text=True,
                              cwd=Path(__file__).parent, capture_output=True, check=True).stdout
    path_to_here: list[Message] = [{}]
    for line in map(str.strip, text.splitlines()):
        if line == "}":
            path_to_here.pop()
            continue
        name, _, literal = line.rstrip(" {").partition(": ")
        assert not name.isdigit(), f"an unknown field: {line}"
        if literal.startswith('"'):
            path_to_here[-1][name] = ast.literal_eval("b" + literal).decode()
        elif literal:
            path_to_here[-1][name] = ast.literal_eval(literal.capitalize())
        else:
            inner: Message = {}
            if name in REPEATED:
                path_to_here[-1].setdefault(name, []).append(inner)
            else:
                path_to_here[-1][name] = inner
            path_to_here.append(inner)
    return path_to_here[0]


@dataclass
class Slice:
    thread: str
    depth: int
    name: str
    start: int
    duration: int = 0
    values: Message = field(default_factory=dict)
    source: tuple[str, int] | None = None


class Sequence:
    def __init__(self, packet: Message) -> None:
        assert packet["flags"] & CLEARS_STATE and packet["is_first"]
        clocks = {clock["id"]: clock for clock in packet["clock_snapshot"]["clock"]}
        assert clocks[packet["defaults"]["clock"]]["is_incremental"]
        self.time: int = clocks[DEFAULT_CLOCK]["timestamp"]
        self.track: int = packet["defaults"]["event"]["track"]
        self.interned: dict[tuple[str, int], Message] = {}

    def advance(self, packet: Message) -> None:
        assert packet["flags"] == NEEDS_STATE
        self.time += packet["timestamp"]
        for kind, entry in packet.get("interned", {}).items():
            assert entry["id"] and (kind, entry["id"]) not in self.interned
            self.interned[kind, entry["id"]] = entry

    def begin(self, event: Message, thread: str, depth: int) -> Slice:
        name = event.get("name") or self.interned["name", event["name_id"]]["text"]
        place = self.interned["location", event["location_id"]] if "location_id" in event else None
        return Slice(thread, depth, name, self.time,
                     source=(place["text"], place["line"]) if place else None)


def read_slices(path: Path) -> list[Slice]:
    """Slices and instants, in the order in which they begin in the file."""
    tracks: dict[int, Message] = {}
    stacks: dict[int, list[Slice]] = {}
    sequences: dict[int, Sequence] = {}
    slices = []
    for packet in decode(path)["packet"]:
        if "track" in packet:
            assert packet["track"]["uuid"] not in (0, *tracks)
            tracks[packet["track"]["uuid"]] = packet["track"]
        elif packet["sequence"] not in sequences:
            sequences[packet["sequence"]] = Sequence(packet)
        else:
            sequence, event = sequences[packet["sequence"]], packet["event"]
            sequence.advance(packet)
            stack = stacks.setdefault(sequence.track, [])
            if event["type"] != END:
                thread = tracks[sequence.track]["thread"]["name"]
                slices.append(sequence.begin(event, thread, len(stack)))
                stack.append(slices[-1])
            for annotation in event.get("annotation", []):
                name = annotation.pop("name")
                stack[-1].values[name], = annotation.values()
            if event["type"] != BEGIN:
                closed = stack.pop()
                closed.duration = sequence.time - closed.start
    assert 0 not in sequences and not any(stacks.values())
    return slices
