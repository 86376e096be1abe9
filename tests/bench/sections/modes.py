"""what the options that cut the cost achieve, and what threads and filters add"""

import resource
import shutil
from typing import Iterator

from support.process import run

from ..frame import Bench, Command, Figure, calls_in
from ..shares import sampled_shares, traced_shares
from .calls import FLOOR_ROUNDS

THREAD_CALLS = 19_200_000
ROUNDS = 15  # the best of five can differ by a tenth between two runs of one command


def cost_of_options(bench: Bench) -> Iterator[Figure]:
    fib = (bench.workload("fib"), 34)
    clock_reads, untraced, untimed, captured, default = bench.seconds(
        [bench.workload("floor"), FLOOR_ROUNDS], fib, bench.record("--clock=none", *fib),
        bench.record("-A", "fib@arg1,arg2", *fib), bench.record(*fib), rounds=ROUNDS)
    floor, calls = clock_reads / FLOOR_ROUNDS, calls_in(bench.recording())
    yield Figure("fib 34: default / floor", (default - untraced) / calls / floor, "x", at_most=1.25)
    yield Figure("  --clock=none / floor", (untimed - untraced) / calls / floor, "x", at_most=0.5)
    yield Figure("  -A of two integers / floor", (captured - untraced) / calls / floor, "x",
                 at_most=2)

    sql = (bench.workload("sql"), 50000)
    default, by_time, by_name = bench.seconds(
        bench.record(*sql), bench.record("-t", "1ms", *sql),
        bench.record("-F", "sqlite3BtreeInsert", *sql), rounds=ROUNDS)
    yield Figure("sql 50000: -t 1ms / default", by_time / default, "x", at_most=1)
    yield Figure("  -F sqlite3BtreeInsert / default", by_name / default, "x", at_most=1)


def cost_of_culling(bench: Bench) -> Iterator[Figure]:
    sql = (bench.workload("sql"), 500000)
    untraced, off, culled = bench.seconds(
        sql, bench.record("--trace=off", *sql), bench.record("--cull", *sql), rounds=ROUNDS)
    yield Figure("sql 500000: --trace=off / untraced", off / untraced, "x", at_most=1.4)
    yield Figure("  --cull / untraced", culled / untraced, "x", at_most=1.5)

    if not shutil.which("perf"):
        print("  the shares are not compared: perf is not installed")
        return
    shares, partial = traced_shares(bench)
    errors = {name: abs(shares.get(name, 0) - share)
              for name, share in sampled_shares(bench, sql).items()}
    for title, names in (("traced throughout", errors.keys() - partial),
                         ("culled", errors.keys() & partial)):
        if names:
            yield Figure(f"  {len(names)} above 5%, {title}: most off perf's",
                         max(errors[name] for name in names), "points", at_most=5)


def cpu_seconds(command: Command) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    run(*command).checked()
    return used() - before


def cost_of_threads(bench: Bench) -> Iterator[Figure]:
    counts = (1, 2, 64)
    turns = [[cpu_seconds(bench.record(bench.workload("threads"), count, THREAD_CALLS))
              for count in counts] for _ in range(5)]
    alone, *together = (min(times) for times in zip(*turns))
    yield Figure("CPU time a call, with the recorder's: 1 thread", alone / THREAD_CALLS * 1e9, "ns")
    for count, seconds in zip(counts[1:], together):
        yield Figure(f"  {count} threads / 1", seconds / alone, "x", at_most=1.3)


def measure(bench: Bench) -> Iterator[Figure]:
    yield from cost_of_options(bench)
    yield from cost_of_culling(bench)
    yield from cost_of_threads(bench)
