"""time that `record -P .` adds to an empty run"""

import shutil
from typing import Iterator

from ..frame import UFTRACE, Bench, Figure


def measure(bench: Bench) -> Iterator[Figure]:
    empty = bench.workload("empty")
    untraced, ours, theirs = bench.seconds(
        [empty], bench.record("-P", ".", empty), bench.record("-P", ".", empty, tool=UFTRACE),
        rounds=30)
    yield Figure("a small program: uftrace", (theirs - untraced) * 1e3, "ms")
    yield Figure("a small program: calltrail", (ours - untraced) * 1e3, "ms")
    yield Figure("  calltrail / uftrace", (ours - untraced) / (theirs - untraced), "x", at_most=1)

    node = ["node", "-e", "0"]
    # Some builds of node are a thin shell over libnode.
    traced = bench.record("-P", ".", "-P", ".@libnode", *node)
    [first] = bench.seconds(traced, rounds=3,
                            before_each=lambda: shutil.rmtree(bench.cache, ignore_errors=True))
    untraced, cached = bench.seconds(node, traced)
    yield Figure("all of node, the first time", first - untraced, "s", at_most=2)
    yield Figure("all of node, its scan cached", cached - untraced, "s", at_most=0.3)
