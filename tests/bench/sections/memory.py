"""memory of the recorder and the runtime, besides the program's own"""

from typing import Iterator

from ..frame import Bench, Figure

# The second of each makes about ten times as many calls as the first.
RUNS = [("fib", 34), ("fib", 39), ("sql", 50000), ("sql", 500000)]


def measure(bench: Bench) -> Iterator[Figure]:
    for name, size in RUNS:
        program = (bench.workload(name), size)
        traced = bench.peak_megabytes(bench.record("-P", ".", *program))
        yield Figure(f"{name} {size}", traced - bench.peak_megabytes(program), "MB", at_most=64)
