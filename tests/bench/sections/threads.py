"""what more threads add to a call, and what each of the recorder's workers reads"""

import re
from typing import Iterator

from support.process import run

from ..frame import Bench, Figure

CALLS = 19_200_000
ROUNDS = 5
CELLS_A_CALL = 2


def cost_of_threads(bench: Bench) -> Iterator[Figure]:
    counts = (1, 2, 64)
    turns = [[bench.times(bench.record(bench.workload("threads"), count, CALLS)).cpu
              for count in counts] for _ in range(ROUNDS)]
    alone, *together = (min(times) for times in zip(*turns))
    yield Figure("CPU time a call, with the recorder's: 1 thread", alone / CALLS * 1e9, "ns")
    for count, seconds in zip(counts[1:], together):
        yield Figure(f"  {count} threads / 1", seconds / alone, "x", at_most=1.3)


def work_done(bench: Bench, workers: int) -> list[tuple[float, float]]:
    """Each worker's calls and CPU seconds, while two threads make the calls."""
    log = run(*bench.record("-v", "--debug-domain", "workers", "--num-thread", workers,
                            bench.workload("threads"), 2, CALLS)).checked().stderr
    rows = re.findall(r"worker \d+ read (\d+) cells in (\d+) ns of CPU", log)
    if len(rows) != workers:
        raise SystemExit(f"--num-thread {workers}: {len(rows)} workers reported\n{log}")
    return [(int(cells) / CELLS_A_CALL, int(ns) / 1e9) for cells, ns in rows]


def total_seconds(workers: list[tuple[float, float]]) -> float:
    return sum(seconds for _, seconds in workers)


def speed_of_workers(bench: Bench) -> Iterator[Figure]:
    turns = [[work_done(bench, workers) for workers in (1, 2)] for _ in range(ROUNDS)]
    for runs in zip(*turns):
        best = min(runs, key=total_seconds)
        for number, (calls, seconds) in enumerate(best, 1):
            yield Figure(f"2 threads, worker {number} of {len(best)}: calls a CPU second",
                         calls / seconds / 1e6, "million")
            yield Figure("  its part of the calls", 100 * calls / CALLS, "%")


def measure(bench: Bench) -> Iterator[Figure]:
    yield from cost_of_threads(bench)
    yield from speed_of_workers(bench)
