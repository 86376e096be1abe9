"""what a call costs in a static, musl or Go program, against one with a shared glibc"""

import re
from pathlib import Path
from typing import Callable, Iterator

from support.compiler import Compiler
from support.runtimes.go import find_go
from support.runtimes.libcs import LINKAGES
from support.process import run
from support.tracer import CALLTRAIL, WORKLOADS

from ..frame import WORKLOAD_FLAGS, Bench, Command, Figure, calls_in
from ..uprobes import NoUprobes, uprobes_add_ns

SIZE = 34
ROUNDS = 7


def fib_linked(linkage: str) -> Callable[[Bench], Path]:
    compiler, flags = LINKAGES[linkage]
    return lambda bench: Compiler(bench.folder)(
        WORKLOADS / "fib.c", *f"{WORKLOAD_FLAGS['fib']} {flags}".split(), name=f"fib-{linkage}",
        compiler=compiler)


# Each builds a program that takes a size, and calls `fib`.
PROGRAMS = {
    "static glibc": fib_linked("static"),
    "dynamic musl": fib_linked("musl"),
    "static musl": fib_linked("static_musl"),
}


def added_ns(bench: Bench, *programs: Path) -> list[float]:
    """What tracing adds to a call of each, less its start, which a run of size 1 measures."""
    plain: list[Command] = [[program, size] for program in programs for size in (SIZE, 1)]
    commands = [command for words in plain for command in (bench.record(*words), words)]
    seconds = iter(bench.seconds(*commands, rounds=ROUNDS))
    added = []
    for program, (traced, untraced, traced_start, untraced_start) in zip(
            programs, zip(*[seconds] * 4)):
        bench.times(bench.record(program, SIZE))
        added.append((traced - untraced - (traced_start - untraced_start))
                     / calls_in(bench.recording()) * 1e9)
    return added


def measure(bench: Bench) -> Iterator[Figure]:
    programs = {name: build(bench) for name, build in PROGRAMS.items()}
    if go := find_go("system"):
        programs["Go"] = bench.folder / "fib-go"
        go.run("build", "-o", programs["Go"], WORKLOADS / "fib.go")
        listing = run(CALLTRAIL, "patches", go.root / "bin" / "gofmt").checked().stdout
        patched, selected = map(int, re.findall(r"patchable: (\d+) of (\d+)", listing)[0])
        yield Figure("gofmt: functions patched", 100 * patched / selected, "%", at_least=97)
    usual, *others = added_ns(bench, bench.workload("fib"), *programs.values())
    yield Figure(f"fib {SIZE}, dynamic glibc: calltrail adds, a call", usual, "ns")
    for (name, program), added in zip(programs.items(), others):
        yield Figure(f"{name}: calltrail adds, a call", added, "ns")
        yield Figure("  against dynamic glibc", added / usual, "x", at_most=1.2)
        try:
            probed = uprobes_add_ns(bench, program, "main.fib" if name == "Go" else "fib")
            yield Figure("  kernel uprobes that only count add", probed, "ns")
        except NoUprobes as reason:
            print(f"    kernel uprobes are not measured: {reason}")
