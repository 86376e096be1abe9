"""what `record -P .` adds to a call, and what it stores"""

from typing import Generator, Iterator

from support.output import parse_patchable
from support.process import run
from support.tracer import CALLTRAIL

from ..frame import UFTRACE, Bench, Figure, bytes_in, calls_in
from ..uprobes import NoUprobes, uprobes_add_ns

FLOOR_ROUNDS = 20_000_000


def cost_of_calls(
    bench: Bench, name: str, size: int, floors: float | None
) -> Generator[Figure, None, float]:
    """Returns the nanoseconds that calltrail adds to a call."""
    program = (bench.workload(name), size)
    clock_reads, untraced, ours, theirs = bench.seconds(
        [bench.workload("floor"), FLOOR_ROUNDS], program, bench.record("-P", ".", *program),
        bench.record("-P", ".", *program, tool=UFTRACE))
    our_calls, their_calls = calls_in(bench.recording()), calls_in(bench.recording(UFTRACE))
    floor = clock_reads / FLOOR_ROUNDS * 1e9
    we_add = (ours - untraced) / our_calls * 1e9
    they_add = (theirs - untraced) / their_calls * 1e9

    yield Figure(f"{name} {size}: calls", our_calls / 1e6, "million")
    yield Figure("  untraced", untraced * 1e3, "ms")
    yield Figure("  the floor, two rdtsc", floor, "ns")
    yield Figure("  uftrace adds, a call that it traces", they_add, "ns")
    yield Figure("  calltrail adds, a call", we_add, "ns")
    yield Figure("  calltrail / floor", we_add / floor, "x", at_most=floors)
    yield Figure("  calltrail / uftrace", we_add / they_add, "x", at_most=0.25 if floors else 0.2)
    yield Figure("  uftrace stores, a call", bytes_in(bench.recording(UFTRACE)) / their_calls, "B")
    yield Figure("  calltrail stores, a call", bytes_in(bench.recording()) / our_calls, "B",
                 at_most=3)
    return we_add


def compare_with_uprobes(bench: Bench, we_add: float) -> Iterator[Figure]:
    try:
        they_add = uprobes_add_ns(bench, bench.workload("fib"))
    except NoUprobes as reason:
        print(f"    kernel uprobes are not measured: {reason}")
        return
    yield Figure("  kernel uprobes that only count add, a call", they_add, "ns")
    yield Figure("  uprobes / calltrail", they_add / we_add, "x")


def measure(bench: Bench) -> Iterator[Figure]:
    we_add = yield from cost_of_calls(bench, "fib", 34, floors=1.4)
    yield from compare_with_uprobes(bench, we_add)
    yield from cost_of_calls(bench, "sql", 50000, floors=None)
    patches = run(CALLTRAIL, "patches", bench.workload("sql")).checked()
    patchable, functions = parse_patchable(patches.stdout)
    yield Figure(f"  functions patched, of {functions}", 100 * patchable / functions, "%",
                 at_least=99.5)
