"""Reads what replay, report and info print. It serves for uftrace's output too."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from dataclasses import dataclass
from typing import Iterable, Iterator

REPLAY_LINE = re.compile(r"^(?: *([\d.]+) +(ns|us|ms|s|m))?.*?\[ *(\d+)\] \| ( *)(.*)$", re.M)
REPORT_ROW = re.compile(r"^.*?\s(\d+)  +(\S.*?)\s*$", re.M)
NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "m": 60e9}


@dataclass
class Call:
    thread: int
    depth: int
    text: str  # the name, then any arguments and return value as printed
    nanoseconds: float | None = None  # None while it has not returned


def parse_replay(replay: str) -> list[Call]:
    """Every call that replay shows beginning, in order."""
    calls = []
    latest: dict[tuple[str, str], Call] = {}
    for amount, unit, thread, indent, text in REPLAY_LINE.findall(replay):
        if text.startswith("/*"):
            continue
        if stated := re.search(r"/\* depth (\d+) \*/", text):  # too deep to be indented
            indent = "  " * int(stated[1])
        if not text.startswith("}"):
            text = re.sub(r"(\(\))?( \{|;)( /\*.*\*/)?$", "", text)
            latest[thread, indent] = Call(int(thread), len(indent) // 2, text)
            calls.append(latest[thread, indent])
        if amount and (thread, indent) in latest:
            latest.pop((thread, indent)).nanoseconds = float(amount) * NANOSECONDS[unit]
    return calls


def without_repeats(replay: str) -> str:
    """Drops durations, and a few lines that repeat twice those just before. Callers stay."""
    kept: list[str] = []
    for line in replay.splitlines():
        kept.append(line[line.find("["):])
        for length in range(1, min(6, len(kept) // 3 + 1)):
            if kept[-1 - length] == kept[-1] and kept[-3 * length:] == kept[-length:] * 3:
                del kept[-length:]
                break
    return "\n".join(kept)


def with_callers(calls: Iterable[Call]) -> Iterator[tuple[Call, list[Call]]]:
    """Each call with the calls that are open around it, outermost first."""
    stacks: dict[int, list[Call]] = {}
    for call in calls:
        stack = stacks.setdefault(call.thread, [])
        while stack and stack[-1].depth >= call.depth:
            stack.pop()
        yield call, stack
        stack.append(call)


def call_tree(replay: str, root: str | None = "main") -> str:
    """A line a call, indented, thread after thread: the calls of `root` and all below, or all."""
    threads: dict[int, list[str]] = {}
    for call, callers in with_callers(parse_replay(replay)):
        roots = (each.depth for each in (*callers, call) if each.text.split("(")[0] == root)
        top = next(roots, None) if root else 0
        if top is not None:
            threads.setdefault(call.thread, []).append("  " * (call.depth - top) + call.text)
    return "\n".join(line for lines in threads.values() for line in lines)


def tree(text: str) -> str:
    """An expected call tree, written as an indented block."""
    return textwrap.dedent(text).strip("\n ")


def parse_report(report: str) -> Counter[str]:
    """The number of calls by function, from report's default columns."""
    calls: Counter[str] = Counter()
    for count, function in REPORT_ROW.findall(report):
        calls[function] += int(count)
    return calls


def without_marks(calls: Counter[str]) -> Counter[str]:
    """The same counts, under names without a mark such as [counted]."""
    bare: Counter[str] = Counter()
    for name, count in calls.items():
        bare[re.sub(r" \[(culled|counted|untimed|unpatched)\]$", "", name)] += count
    return bare


def parse_info(info: str) -> dict[str, str]:
    return dict(re.findall(r"^# (\S[^:\n]*?) *: (.*)$", info, re.M))


def parse_patchable(patches: str) -> tuple[int, int]:
    """N and M of the last line of `patches`."""
    match = re.fullmatch(r"patchable: (\d+) of (\d+) functions", patches.splitlines()[-1])
    if not match:
        raise AssertionError(f"no summary at the end of {patches[-200:]!r}")
    return int(match[1]), int(match[2])


def mentions(message: str, *patterns: str) -> bool:
    """Whether a message holds every one of the key words, which are regular expressions."""
    return all(re.search(pattern, message, re.I) for pattern in patterns)
