"""time that `record -P .` adds to an empty run"""

import shutil
from typing import Iterator

from ..frame import UFTRACE, Bench, Figure, calls_in


def measure(bench: Bench) -> Iterator[Figure]:
    empty = bench.workload("empty")
    untraced, ours, theirs = bench.seconds(
        [empty], bench.record("-P", ".", empty), bench.record("-P", ".", empty, tool=UFTRACE),
        rounds=30)
    yield Figure("a small program: uftrace", (theirs - untraced) * 1e3, "ms")
    yield Figure("a small program: calltrail", (ours - untraced) * 1e3, "ms")
    yield Figure("  calltrail / uftrace", (ours - untraced) / (theirs - untraced), "x", at_most=1)

    # Even `node -e 0` makes millions of calls, which would be measured in place of the start.
    node = ["node", "--version"]
    # Some builds of node are a thin shell over libnode.
    traced = bench.record("-P", ".", "-P", ".@libnode", *node)
    [first] = bench.seconds(traced, rounds=3,
                            before_each=lambda: shutil.rmtree(bench.cache, ignore_errors=True))
    untraced, cached = bench.seconds(node, traced)
    yield Figure("all of node, the first time", first - untraced, "s", at_most=2)
    yield Figure("all of node, its scan cached", cached - untraced, "s", at_most=0.3)

    untraced, script = bench.seconds(["node", "-e", "0"], [*traced[:-1], "-e", "0"])
    yield Figure(f"  with an empty script: {calls_in(bench.recording()) / 1e6:.1f} million calls",
                 script - untraced, "s")
