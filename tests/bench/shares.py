"""Each function's share of a program's time, by perf and by a report."""

import re

from support.process import run

from .frame import Bench, Command

LARGE_SHARE = 5


def sampled_shares(bench: Bench, program: Command) -> dict[str, float]:
    """Of the untraced program, with their callees: those above LARGE_SHARE percent."""
    samples = bench.folder / "perf.data"
    run("perf", "record", "-q", "-e", "cpu-clock", "-F", 2000, "--call-graph", "dwarf,4096", "-o",
        samples, *program).checked()
    report = run("perf", "report", "-i", samples, "--children", "--no-inline", "--sort", "dso,sym",
                 "-g", "none", "--stdio").checked().stdout
    module = re.escape(str(program[0]).rpartition("/")[2])
    rows = re.findall(rf"^ +([\d.]+)% +\S+ +{module} +\[\.\] ([\w.]+)", report, re.M)
    return {name: float(share) for share, name in rows
            if name != "_start" and float(share) > LARGE_SHARE}


def traced_shares(bench: Bench) -> tuple[dict[str, float], set[str]]:
    """Each function's share of main's time in the last recording, and those that were culled."""
    rows = bench.recording().rows("--no-event")
    return ({name: 100 * row["total_ns"] / rows["main"]["total_ns"] for name, row in rows.items()},
            {name for name, row in rows.items() if row.get("culled")})
