"""what `slower` adds to a call of fib"""

from typing import Iterator

from support.tracer import CALLTRAIL

from ..frame import Bench, Command, Figure
from .calls import FLOOR_ROUNDS

SIZE, CALLS = 34, 18_454_929


def measure(bench: Bench) -> Iterator[Figure]:
    fib = bench.workload("fib")
    slower: Command = [CALLTRAIL, "slower", "-t", "5ms", "-P", "fib", fib]
    clock_reads, untraced, traced = bench.seconds(
        [bench.workload("floor"), FLOOR_ROUNDS], [fib, SIZE], [*slower, SIZE])
    slower_cost = (traced - untraced) / CALLS / (clock_reads / FLOOR_ROUNDS)
    yield Figure("slower / floor", slower_cost, "x", at_most=2)
    for size in (SIZE, SIZE + 5):
        yield Figure(f"memory of slower, fib {size}", bench.peak_megabytes([*slower, size]), "MB")
