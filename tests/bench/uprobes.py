"""What a pair of kernel uprobes adds to a call of fib."""

import re
from pathlib import Path

from support.process import run

from .frame import Bench, Command

SIZE = 27
REFUSED = 77  # as in workloads/uprobes.c


class NoUprobes(Exception):
    """Says why they cannot be measured here."""


def uprobes_add_ns(bench: Bench, fib: Path, name: str = "fib") -> float:
    """The probes only count, so a tracer that stores their events would add more."""
    listing = run("objdump", "--file-offsets", f"--disassemble={name}", fib).checked().stdout
    offset = re.findall(rf"<{name}> \(File Offset: (\w+)\):", listing)[0]
    probed: Command = [bench.workload("uprobes"), offset, fib]

    result = run(*probed, SIZE)
    if result.status == REFUSED:
        raise NoUprobes(result.stderr.strip())
    if result.status:
        raise NoUprobes("the program failed under them, as Go's do when a stack is walked")
    entries, returns = map(int, result.stdout.split()[-2:])
    if not entries or entries != returns:
        raise NoUprobes(f"the probes saw {entries} entries and {returns} returns")

    # `fib 1` makes one call, so it measures the setting and removing of the probes.
    many, one, untraced_many, untraced_one = bench.seconds(
        [*probed, SIZE], [*probed, 1], [fib, SIZE], [fib, 1], rounds=3)
    return ((many - one) - (untraced_many - untraced_one)) / entries * 1e9
