"""`why` and `report --locks` beside `report`, on `sql 50000` and on `locks 250000`"""

from typing import Iterator

from support.tracer import CALLTRAIL

from ..frame import Bench, Command, Figure


def beside_report(bench: Bench, options: str, workload: str, size: int,
                  *views: str) -> Iterator[Figure]:
    def command(view: str) -> Command:
        return [CALLTRAIL, *view.split(), "-d", bench.recording().path]

    bench.times(bench.record(*options.split(), bench.workload(workload), size))
    report, *others = bench.seconds(*map(command, ["report", *views]), rounds=3)
    yield Figure(f"{workload} {size}, {options}: report", report, "s")
    for view, seconds in zip(views, others):
        yield Figure(f"  {view} / report", seconds / report, "x", at_most=2)
        yield Figure("    memory", bench.peak_megabytes(command(view)), "MB", at_most=256)


def measure(bench: Bench) -> Iterator[Figure]:
    yield from beside_report(bench, "-P .", "sql", 50000, "why", "why sqlite3_step")
    yield from beside_report(bench, "-P . --locks", "sql", 50000, "why", "why sqlite3_step",
                             "report --locks")
    yield from beside_report(bench, "-P . --locks", "locks", 250000, "why", "why serve",
                             "report --locks")
