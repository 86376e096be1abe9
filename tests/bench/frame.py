"""What a section measures with: workloads, a stopwatch, a memory gauge, and figures to report."""

import contextlib
import functools
import os
import re
import resource
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Sequence

from support.compiler import Compiler
from support.process import Word
from support.tracer import CALLTRAIL, WORKLOADS, Recording

Command = Sequence[Word]
UFTRACE = "uftrace"
WORKLOAD_FLAGS = {"fib": "-O1", "sql": "-O2 -l:libsqlite3.a -lm",
                  "lua": "-O2 -I/usr/include/lua5.4 -l:liblua5.4.a -lm"}


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def meets_target(self) -> bool:
        return ((self.at_most is None or self.value <= self.at_most)
                and (self.at_least is None or self.value >= self.at_least))

    def __str__(self) -> str:
        line = f"  {self.name:<50}{self.value:10.2f} {self.unit:<6}"
        for relation, target in (("at most", self.at_most), ("at least", self.at_least)):
            if target is not None:
                line += f" {relation} {target:g}: {'met' if self.meets_target else 'MISSED'}"
        return line.rstrip()


@dataclass(frozen=True)
class Times:
    """In seconds. `cpu` is that of all of a command's processes."""

    wall: float
    cpu: float

    @staticmethod
    def best(runs: Sequence["Times"]) -> "Times":
        return Times(min(each.wall for each in runs), min(each.cpu for each in runs))


class Bench:
    """A scratch folder, in which every command runs with its output thrown away."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.cache = folder / "cache"
        self._environment = {**os.environ, "XDG_CACHE_HOME": str(self.cache)}

    @functools.cache
    def workload(self, name: str) -> Path:
        """Build workloads/NAME.c."""
        flags = WORKLOAD_FLAGS.get(name, "-O2 -pthread").split()
        return Compiler(self.folder)(WORKLOADS / f"{name}.c", *flags, name=name)

    def recording(self, tool: Word = CALLTRAIL) -> Recording:
        """Where `record` commands of this tool write. The last one timed stays until the next."""
        return Recording(self.folder / f"{Path(str(tool)).name}.data", tool)

    def record(self, *words: Word, tool: Word = CALLTRAIL) -> Command:
        return [tool, "record", "-d", self.recording(tool).path, *words]

    def times(self, command: Command) -> Times:
        """Run a command once."""
        self._clear_recording(command)
        cpu_before, start = cpu_seconds_of_children(), time.perf_counter()
        with self._running(command) as process:
            process.wait()
            return Times(time.perf_counter() - start, cpu_seconds_of_children() - cpu_before)

    def seconds(
        self, *commands: Command, rounds: int = 5, before_each: Callable[[], object] = lambda: None
    ) -> list[float]:
        """Each command's best wall time. They take turns, so all meet the same disturbances."""
        def once(command: Command) -> float:
            before_each()
            return self.times(command).wall

        turns = [[once(command) for command in commands] for _ in range(rounds)]
        return [min(times) for times in zip(*turns)]

    def peak_megabytes(self, command: Command) -> float:
        """The peak resident sizes of a command's processes, summed: shared pages count in each."""
        peaks: dict[int, int] = {}
        self._clear_recording(command)
        with self._running(command) as process:
            while process.poll() is None:
                peaks.update(peak_kilobytes(process.pid))
                time.sleep(0.002)
        return sum(peaks.values()) * 1024 / 1e6

    def _clear_recording(self, command: Command) -> None:
        """Deleting the previous recording is no part of what is measured."""
        for verb, option, path in zip(command, command[1:], command[2:]):
            if (verb, option) == ("record", "-d"):
                shutil.rmtree(str(path), ignore_errors=True)

    @contextlib.contextmanager
    def _running(self, command: Command) -> Iterator["subprocess.Popen[bytes]"]:
        words = [str(word) for word in command]
        errors = self.folder / "stderr"
        with errors.open("w") as stderr, subprocess.Popen(
            words, cwd=self.folder, env=self._environment, stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL, stderr=stderr,
        ) as process:
            yield process
        if process.returncode != 0:
            raise SystemExit(f"{words}: status {process.returncode}\n{errors.read_text()}")


def cpu_seconds_of_children() -> float:
    """Of those that have been waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def children_of(pid: int) -> list[int]:
    return [int(child) for children in Path(f"/proc/{pid}/task").glob("*/children")
            for child in children.read_text().split()]


def peak_kilobytes(pid: int) -> Iterator[tuple[int, int]]:
    """The process and each of its descendants, with its peak resident size so far."""
    with contextlib.suppress(OSError):
        for peak in re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            yield pid, int(peak)
        for child in children_of(pid):
            yield from peak_kilobytes(child)


def bytes_in(recording: Recording) -> int:
    return sum(path.stat().st_size for path in recording.path.iterdir())


def calls_in(recording: Recording) -> int:
    return sum(recording.calls().values())
