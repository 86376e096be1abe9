"""how near the default report comes to the untraced program's times"""

import shutil
import statistics
from typing import Iterator

from support.process import run

from ..frame import Bench, Command, Figure
from ..shares import sampled_shares, traced_shares

ROUNDS = 5


def error_of_main(bench: Bench, program: Command) -> float:
    """In percent of what tracing added. With main alone hooked, the program runs as untraced."""
    def main_ns(*options: str) -> float:
        return float(bench.recording().rows("-f", "on-cpu", *options)["main"]["on_cpu_ns"])

    run(*bench.record("-P", "main", "--no-libcall", *program)).checked()
    untraced = main_ns()
    run(*bench.record("-P", ".", *program)).checked()
    return 100 * (main_ns() - untraced) / (main_ns("--compensate=no") - untraced)


def measure(bench: Bench) -> Iterator[Figure]:
    for name, size in (("fib", 34), ("sql", 100000), ("lua", 100000)):
        program = (bench.workload(name), size)
        error = statistics.median(error_of_main(bench, program) for _ in range(ROUNDS))
        yield Figure(f"{name} {size}: error of main / what tracing added", error, "%",
                     at_most=15, at_least=-15)
        if not shutil.which("perf"):
            print("  the shares are not compared: perf is not installed")
            continue
        traced, _ = traced_shares(bench)
        for function, share in sampled_shares(bench, program).items():
            yield Figure(f"  {function}, less perf's {share:.0f}%", traced.get(function, 0) - share,
                         "points")
