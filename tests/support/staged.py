"""Writes a recording whose calls and times are given, for tests that compare whole screens.

    thread 100 shop              a thread; `program 200 other` starts a process with a session
      main 2us                   a call and its self time, half before and half after its callees
        open("menu") = 3 5us     with a string or number as its argument and its result
        step 1us x500            500 calls in a row, each with the callees below
        !tick                    an event
        #step 500, tick 3        calls that were only counted; a number stands for an unchecked id
        *tick                    a sample, taken in a function that is not timed
        *tick 0                  a sample at one of stage()'s `addresses`
        +5us                     so much time passes
        ?7                       7 lost records
        exit 1us ...             it never returns, and nor do its callers
"""

from __future__ import annotations

import re
import struct
import textwrap
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from .tracer import Recording

START = 10**9
CALL = re.compile(r"(.+?)(?:\((.*)\))?(?: = (.+?))? (\d+)(ns|us|ms|s)(?: x(\d+))?( \.\.\.)?")
UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}

# From trace/format/store_format.h and trace/value.h
HEADER = b"calltrail\n\032\0\1\0\0\0"
CATALOG, CALLS, END = 1, 2, 3
INFO, MODULE, FUNCTION, SOURCE, SESSION, TASK, MAP, EVENT_TYPE = 1, 2, 3, 4, 5, 6, 8, 10
CULLED, SAMPLED_ADDRESS, SAMPLED_LINES = 13, 50, 51
RETURN, EVENT, LOST, PAYLOAD, FIRST_CALL = 0, 3, 4, 5, 16
SIGNED, STRING, RAW_STRUCT, HAS_BITS, HAS_DATA, IS_HIDDEN = 3, 9, 13, 2, 32, 128
CULLED_UNCOUNTED, CULLED_COUNTED, BUDGET_COUNTED, BUDGET_UNPATCHED = range(4)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def blob(data: bytes) -> bytes:
    return varint(len(data)) + data


def value(text: str | None) -> bytes:
    if not text:
        return b""
    if text.startswith('"'):
        return bytes([STRING, HAS_DATA]) + blob(text.strip('"').encode())
    return bytes([SIGNED, HAS_BITS]) + varint(int(text) % 2**64)


def chunk(kind: int, index: bytes, *parts: bytes) -> bytes:
    body = b"".join(struct.pack("<II", len(part), len(part)) + part for part in parts)
    header = struct.pack("<4sHHII", b"chnk", kind, len(index), len(body), zlib.crc32(body))
    return header + struct.pack("<I", zlib.crc32(header + index)) + index + body


@dataclass
class Line:
    text: str
    below: list["Line"] = field(default_factory=list)


def parse(script: str) -> list[Line]:
    open_lines = [Line("")]
    for text in textwrap.dedent(script).strip("\n ").split("\n"):
        del open_lines[(len(text) - len(text.lstrip(" "))) // 2 + 1:]
        open_lines.append(Line(text.strip(" ")))
        open_lines[-2].below.append(open_lines[-1])
    return open_lines[0].below


@dataclass
class Record:
    time: int
    token: int
    operand: bytes = b""
    payload: bytes = b""


class Stage:
    def __init__(self, sources: Mapping[str, tuple[Path, int]]) -> None:
        self.catalog = b""
        self.sources = sources
        self.ids: dict[int, dict[str, int]] = {FUNCTION: {}, EVENT_TYPE: {}}
        self.time = START
        self.has_ended = False
        self.define(MODULE, 0, "/staged", "")

    def define(self, kind: int, *fields: int | str) -> None:
        self.catalog += varint(kind) + blob(b"".join(
            varint(each) if isinstance(each, int) else each.encode() + b"\0" for each in fields))

    def id_of(self, kind: int, name: str) -> int:
        ids = self.ids[kind]
        if name not in ids:
            new = ids[name] = len(ids)
            if kind == FUNCTION:
                self.define(kind, new, 0, 0x1000 + 0x40 * new, 0x40, 0, name, "")
            else:
                self.define(kind, new, name)
            if name in self.sources:
                self.define(SOURCE, new, self.sources[name][1], str(self.sources[name][0]))
        return ids[name]

    def hidden_event(self, name: str, numbers: list[int]) -> Record:
        data = blob(b"".join(map(varint, numbers)))
        return Record(self.time, EVENT, varint(self.id_of(EVENT_TYPE, name)),
                      bytes([RAW_STRUCT, HAS_DATA | IS_HIDDEN]) + data)

    def sample(self, function: str, address: str | None = None) -> Record:
        event = self.hidden_event("linux:sample", [2 * self.id_of(FUNCTION, function)])
        if address:
            event.payload += self.hidden_event("linux:sample", [int(address)]).payload
        return event

    def play(self, lines: list[Line]) -> Iterator[Record]:
        for line in lines:
            if line.text.startswith("!"):
                yield Record(self.time, EVENT, varint(self.id_of(EVENT_TYPE, line.text[1:])))
            elif line.text.startswith("#"):
                yield self.hidden_event("calltrail:counts", [
                    int(word) if word.isdigit() else self.id_of(FUNCTION, word)
                    for word in line.text[1:].replace(",", "").split()])
            elif line.text.startswith("*"):
                yield self.sample(*line.text[1:].split())
            elif passing := re.fullmatch(r"\+(\d+)(\w+)", line.text):
                self.time += int(passing[1]) * UNITS[passing[2]]
            elif line.text.startswith("?"):
                yield Record(self.time, LOST, varint(int(line.text[1:])))
            else:
                yield from self.play_call(line)

    def play_call(self, line: Line) -> Iterator[Record]:
        match = CALL.fullmatch(line.text)
        if not match:
            raise AssertionError(f"no call: {line.text!r}")
        name, argument, result, amount, unit, repeats, never_returns = match.groups()
        own_time = int(amount) * UNITS[unit]
        for _ in range(int(repeats or 1)):
            yield Record(self.time, FIRST_CALL + self.id_of(FUNCTION, name), b"", value(argument))
            self.time += own_time // 2
            yield from self.play(line.below)
            self.time += own_time - own_time // 2
            self.has_ended |= bool(never_returns)
            if not self.has_ended:
                yield Record(self.time, RETURN, b"", value(result))


def pack(task: int, records: list[Record], stack: list[Record]) -> bytes:
    """One chunk. `stack` holds the entries of the open frames, before it and then after it."""
    first = time = records[0].time
    opening = b"".join(varint(entry.token - FIRST_CALL) + varint(0) + varint(first - entry.time)
                       for entry in stack)
    open_depth = least_depth = len(stack)
    tokens, times, long_times, operands = (bytearray() for _ in range(4))
    longest = 0
    for record in records:
        if record.payload:
            tokens += struct.pack("<H", PAYLOAD)
            operands += blob(record.payload)
        tokens += struct.pack("<H", record.token)
        operands += record.operand
        times.append(min(record.time - time, 255))
        long_times += varint(record.time - time) if times[-1] == 255 else b""
        time = record.time
        if record.token >= FIRST_CALL:
            stack.append(record)
        elif record.token == RETURN:
            longest = max(longest, time - stack.pop().time)
            least_depth = min(least_depth, len(stack))
    index = struct.pack(
        "<3Q8I", first, time, longest, task, len(records),
        sum(record.token >= FIRST_CALL for record in records),
        sum(record.token in (EVENT, LOST) for record in records),
        open_depth, 0, least_depth, len(stack))
    return chunk(CALLS, index, opening, tokens, times, long_times, operands)


def stage(
    script: str, sources: Mapping[str, tuple[Path, int]] | None = None, chunk_size: int = 50,
    name: str = "staged.data", facts: Mapping[str, str] | None = None,
    cullings: Sequence[tuple[str, int | None]] = (),
    addresses: Sequence[Sequence[tuple[str, str, int]]] = (),
) -> Recording:
    """Every thread starts at the same time. Chunks are small, so that calls span many.

    Each of `cullings` is a function and its store_culling, or None for an entry without that field.
    Each of `addresses` lists a function, a file and a line for its inlined calls and then itself.
    """
    writer = Stage(sources or {})
    for key, text in (facts or {}).items():
        writer.define(INFO, key, text)
    chunks = []
    session = pid = -1
    for task, line in enumerate(parse(script)):
        kind, tid, thread_name = line.text.split(" ", 2)
        if kind == "program" or task == 0:
            session, pid = session + 1, int(tid)
            writer.define(SESSION, session, START + session, pid, f"/bin/{thread_name}")
        writer.define(TASK, task, START, session, pid, int(tid), 1, 0, thread_name)
        writer.time, writer.has_ended = START, False
        records = list(writer.play(line.below))
        stack: list[Record] = []
        for start in range(0, len(records), chunk_size):
            chunks.append(pack(task, records[start:start + chunk_size], stack))
    for function, culling in cullings:
        writer.define(CULLED, writer.id_of(FUNCTION, function), START,
                      *([] if culling is None else [culling]))
    for number, frames in enumerate(addresses):
        writer.define(SAMPLED_ADDRESS, number, writer.id_of(FUNCTION, frames[-1][0]), number)
        fields: list[int | str] = []
        for left, (function, file, line_number) in zip(range(len(frames), 0, -1), frames):
            fields += [function if left > 1 else "", file, line_number, file, 1]
        writer.define(SAMPLED_LINES, number, len(frames), *fields)
    path = Path(name).resolve()
    path.mkdir()
    (path / "trace.ct").write_bytes(
        HEADER + chunk(CATALOG, b"", writer.catalog) + b"".join(chunks) + chunk(END, b""))
    return Recording(path)
