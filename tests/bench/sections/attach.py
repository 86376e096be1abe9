"""what `record -p` costs redis-server: before, during and after"""

import statistics
from pathlib import Path
from typing import Iterator

from support.attaching import attached
from support.process import run
from support.redis import Redis, redis_server

from ..frame import Bench, Figure

REQUESTS = 400_000
ROUNDS = 5


def cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def cost_of_request(redis: Redis) -> float:
    """Pipelined, so that redis's own code counts for more than the kernel's."""
    before = cpu_seconds(redis.pid)
    run(*redis.load("-t", "set", "-P", 32, "-n", REQUESTS)).checked()
    return (cpu_seconds(redis.pid) - before) / REQUESTS * 1e6


def measure(bench: Bench) -> Iterator[Figure]:
    with redis_server(bench.folder) as redis:
        before = min(cost_of_request(redis) for _ in range(ROUNDS))
        during, after, facts = [], [], []
        for _ in range(ROUNDS):
            with attached(redis.pid, "-P", ".", folder=bench.folder) as recording:
                during.append(cost_of_request(redis))
            after.append(cost_of_request(redis))
            facts.append(recording.info())
    yield Figure("CPU time a request, before", before, "us")
    yield Figure("  during", min(during), "us")
    yield Figure("  after", min(after), "us")
    yield Figure("  after / before", min(after) / before, "x", at_most=1.05)
    yield Figure("functions patched", int(facts[0]["functions"].split()[0]), "")
    for index, name in enumerate(("attaching", "detaching")):
        pauses = [float(each["pauses"].split()[2 * index]) for each in facts]
        yield Figure(f"  the pause on {name}, the first time", pauses[0], "ms", at_most=20)
        yield Figure("    the median", statistics.median(pauses), "ms")
