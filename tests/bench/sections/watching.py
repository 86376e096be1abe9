"""what `slower` and the flight recorder add to a call of fib"""

from typing import Iterator

from support.tracer import CALLTRAIL

from ..frame import Bench, Command, Figure
from .calls import FLOOR_ROUNDS

SIZE, CALLS = 34, 18_454_929


def measure(bench: Bench) -> Iterator[Figure]:
    fib = bench.workload("fib")
    slower: Command = [CALLTRAIL, "slower", "-t", "5ms", "-P", "fib", fib]
    ring = bench.record("--ring", "16M", "-P", "fib", fib)
    clock_reads, untraced, *traced = bench.seconds(
        [bench.workload("floor"), FLOOR_ROUNDS], [fib, SIZE], [*slower, SIZE], [*ring, SIZE])
    slower_cost, ring_cost = (
        (seconds - untraced) / CALLS / (clock_reads / FLOOR_ROUNDS) for seconds in traced)
    yield Figure("slower / floor", slower_cost, "x", at_most=2)
    yield Figure("record --ring 16M, with its last snapshot / floor", ring_cost, "x")
    for size in (SIZE, SIZE + 5):
        yield Figure(f"memory of slower, fib {size}", bench.peak_megabytes([*slower, size]), "MB")
