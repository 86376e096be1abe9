"""what `record -p` costs redis-server: before, during and after"""

import os
import statistics
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from support.attaching import attached
from support.process import run
from support.redis import Redis, redis_server

from ..frame import Bench, Figure, children_of

REQUESTS = 400_000
ROUNDS = 5
SETTLING_LOADS = 3  # the budget moves functions in several steps


class Cost(NamedTuple):
    """CPU time a request, in microseconds."""

    redis: float
    with_recorder: float


def cpu_seconds(pid: int) -> float:
    """Of a running process's threads and descendants."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return (sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
            + sum(cpu_seconds(child) for child in children_of(pid)))


def cost_of_request(redis: Redis) -> Cost:
    """Pipelined, so that redis's own code counts for more than the kernel's."""
    def used() -> tuple[float, float]:
        # Between loads, the only children are redis and the recorder.
        return cpu_seconds(redis.pid), sum(cpu_seconds(pid) for pid in children_of(os.getpid()))

    before = used()
    run(*redis.load("-t", "set", "-P", 32, "-n", REQUESTS)).checked()
    return Cost(*((end - start) / REQUESTS * 1e6 for start, end in zip(before, used())))


def compare(
    name: str, costs: Sequence[Cost], untraced: float, at_most: float | None = None
) -> Iterator[Figure]:
    alone, with_recorder = (min(each) for each in zip(*costs))
    yield Figure(f"  {name} / before", alone / untraced, "x", at_most=at_most)
    yield Figure("    with the recorder's", with_recorder / untraced, "x", at_most=at_most)


def measure(bench: Bench) -> Iterator[Figure]:
    with redis_server(bench.folder) as redis:
        before = min(cost_of_request(redis).redis for _ in range(ROUNDS))
        unlimited, first, settled, after, facts = [], [], [], [], []
        for _ in range(ROUNDS):
            with attached(redis.pid, "--overhead=none", folder=bench.folder) as recording:
                unlimited.append(cost_of_request(redis))
            facts.append(recording.info())
            with attached(redis.pid, folder=bench.folder):
                settling = [cost_of_request(redis) for _ in range(SETTLING_LOADS)]
                first.append(settling[0])
                settled.append(cost_of_request(redis))
            after.append(cost_of_request(redis).redis)
    yield Figure("CPU time a request, before", before, "us")
    yield from compare("no options, the first load", first, before)
    yield from compare("no options, settled", settled, before, at_most=1.25)
    yield from compare("--overhead=none", unlimited, before)
    yield Figure("  after / before", min(after) / before, "x", at_most=1.05)
    yield Figure("functions patched", int(facts[0]["functions"].split()[0]), "")
    for index, name in enumerate(("attaching", "detaching")):
        pauses = [float(each["pauses"].split()[2 * index]) for each in facts]
        yield Figure(f"  the pause on {name}, the first time", pauses[0], "ms", at_most=20)
        yield Figure("    the median", statistics.median(pauses), "ms")
