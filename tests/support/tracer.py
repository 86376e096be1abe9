"""Drives calltrail as a user does. CALLTRAIL_BUILD names the folder that holds it."""

from __future__ import annotations

import json
import os
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Mapping

from .output import call_tree, mentions, parse_info, parse_report
from .process import TIMEOUT, Process, Result, Word, run, wait_until

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CALLTRAIL_BUILD", ROOT / "build")).resolve()
CALLTRAIL = BUILD / "calltrail"
LIBMCOUNT = BUILD / "libmcount.so"
WORKLOADS = ROOT / "tests" / "bench" / "workloads"


@dataclass(frozen=True)
class Recording:
    """A data directory, and the tool that reads it."""

    path: Path
    tool: Word = CALLTRAIL

    def view(self, command: str, *options: Word) -> str:
        """The output of an analysis command, which must succeed."""
        return run(self.tool, command, "-d", self.path, *options).checked().stdout

    def tree(self, *options: Word, root: str | None = "main") -> str:
        return call_tree(self.view("replay", *options), root)

    def calls(self, *options: Word) -> Counter[str]:
        """Calls by function. Context switches, which differ from run to run, are left out."""
        rows = parse_report(self.view("report", *options))
        return Counter({name: rows[name] for name in rows if not name.startswith("linux:schedule")})

    def rows(self, *options: Word) -> dict[str, dict[str, Any]]:
        """The report's functions, in its order, by name."""
        listed = json.loads(self.view("report", "--format=json", *options))["functions"]
        return {row.pop("name"): row for row in listed}

    def counts(self, *functions: str) -> list[int]:
        calls = self.calls()
        return [calls[function] for function in functions]

    def paths(self) -> set[str]:
        """Each way from an outermost function to one that it leads to, as "main;a;b"."""
        def below(node: Any, start: str) -> Iterator[str]:
            for child in node["children"]:
                yield start + child["name"]
                yield from below(child, f"{start}{child['name']};")

        sessions = json.loads(self.view("graph", "--format=json"))["sessions"]
        return {path for session in sessions for path in below(session["root"], "")}

    def info(self) -> dict[str, str]:
        return parse_info(self.view("info"))

    def remarks(self) -> str:
        """All that `info` and `report` say about the recording, on either stream."""
        info = run(self.tool, "info", "-d", self.path).checked()
        report = run(self.tool, "report", "-d", self.path).checked()
        return (info.stdout + info.stderr + report.stderr).replace(str(self.path.parent), "")

    def is_cut_short(self) -> bool:
        return mentions(self.remarks(), "cut (short|off)|truncated")

    def wait_until_finished(self) -> None:
        """For a recorder that outlives the command that started it."""
        wait_until(lambda: "exit status" in run(self.tool, "info", "-d", self.path).stdout
                   and not self.is_cut_short(), f"the end of {self.path}")

    def is_whole(self) -> bool:
        return not mentions(self.remarks(), r"cut (short|off)|truncated|\blost\b")


@dataclass(frozen=True)
class Trace(Recording):
    """A recording, with how `record` ended and what it and the program printed."""

    result: Result = Result(0, "", "")


def copy_calltrail(folder: Path) -> Path:
    """Put the tool and its runtime into a folder, where they run in place."""
    shutil.copy(LIBMCOUNT, folder)
    return Path(shutil.copy(CALLTRAIL, folder))


class Tracer:
    """calltrail, or another tracer with the same command line."""

    def __init__(self, tool: Word = CALLTRAIL) -> None:
        self.tool = tool
        self._recordings = 0

    def __call__(
        self, *words: Word, env: Mapping[str, Word] | None = None, stdin: str = ""
    ) -> Result:
        return run(self.tool, *words, env=env, stdin=stdin)

    def start(self, *words: Word, env: Mapping[str, Word] | None = None) -> Process:
        return Process(self.tool, *words, env=env)

    def record(
        self, *words: Word, status: int | None = 0, env: Mapping[str, Word] | None = None,
        stdin: str = "", timeout: float = TIMEOUT,
    ) -> Trace:
        """Record into a new directory, expecting a status as a shell gives it, or any (None)."""
        self._recordings += 1
        path = Path(f"{Path(str(self.tool)).name}-{self._recordings}.data").resolve()
        result = run(self.tool, "record", "-d", path, *words, env=env, stdin=stdin, timeout=timeout)
        if status not in (None, result.shell_status):
            raise AssertionError(f"record: status {result.status}, not {status}\n{result.stderr}")
        return Trace(path, self.tool, result)

    def record_unchanged(
        self, *command: Word, options: str = "", env: Mapping[str, Word] | None = None,
        status: int = 0, timeout: float = TIMEOUT,
    ) -> Trace:
        """Record a command, and insist on the output and status that it has untraced."""
        untraced = run(*command, env=env, timeout=timeout)
        if untraced.shell_status != status:
            raise AssertionError(f"the command fails untraced: {untraced}")
        trace = self.record(*options.split(), *command, env=env, status=status, timeout=timeout)
        if trace.result.stdout != untraced.stdout:
            raise AssertionError(
                f"untraced:\n{untraced.stdout[-1000:]}\ntraced:\n{trace.result.stdout[-1000:]}\n"
                f"stderr:\n{trace.result.stderr[-1000:]}"
            )
        return trace
