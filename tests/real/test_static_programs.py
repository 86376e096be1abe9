"""Real static programs print and end as they do untraced."""

import re
import shutil
from pathlib import Path

import pytest

from support.process import run
from support.programs import REAL_PROGRAMS

pytestmark = pytest.mark.slow

SCRIPT = """
    seq 1 20000 | sort -rn | awk '{ sum += $1 } END { print sum }'
    seq 1 5000 >numbers; gzip -c numbers | gunzip | sha256sum
    tar cf - numbers | tar tf -; sed -n 's/99$/x/p' numbers | wc -l
    for i in 1 2 3; do echo $i | xargs busybox expr 1 +; done
    (trap 'echo caught; exit 3' USR1; busybox sh -c 'kill -USR1 $PPID'; :); echo $?
    env -i busybox env; exit 5
"""


@pytest.fixture
def busybox():
    path = shutil.which("busybox")
    if not path or "INTERP" in run("readelf", "-l", path).stdout:
        pytest.skip("busybox-static is not installed")
    return path


@pytest.mark.parametrize("options", ["", "--count", "-t 1ms", "-D 5"])
def test_busybox_runs_a_script(busybox, calltrail, options):
    trace = calltrail.record_unchanged(busybox, "sh", "-c", SCRIPT, options=options, status=5)
    assert trace.is_whole() and "untraced" not in trace.result.stderr
    assert sum(trace.calls().values()) > (100_000 if options in ("", "--count") else 5)


def test_busybox_has_the_counts_that_a_debugger_finds(busybox, calltrail):
    Path("words").write_text("".join(f"{number * 37 % 101}\n" for number in range(100)))
    command = [busybox, "sort", "-n", "words"]
    calls = calltrail.record_unchanged(*command).calls()
    counts = {name.partition("+")[2]: count for name, count in calls.items() if "+0x" in name}
    # The environment, which gdb adds to, changes the counts of the rarer ones.
    chosen = {address: count for address, count in counts.items() if count >= 100}
    orders = "".join(f"break *{address}\nignore $bpnum 1000000\n" for address in chosen)
    Path("orders").write_text(orders + "run\ninfo breakpoints\n")
    said = run("gdb", "-nx", "-batch", "-x", "orders", "--args", *command).checked().stdout
    hits = re.findall(r"keep y +(0x\w+).*\n\s+breakpoint already hit (\d+) time", said)
    assert {hex(int(address, 16)): int(count) for address, count in hits} == chosen
    assert len(chosen) > 10


@pytest.mark.parametrize("strip", ["none", "symbols"])
def test_rust_with_threads_and_caught_panics(calltrail, strip):
    run("rustc", "-O", "-Ctarget-feature=+crt-static", f"-Cstrip={strip}",
        REAL_PROGRAMS / "panics.rs").checked()
    assert "INTERP" not in run("readelf", "-l", "panics").stdout
    trace = calltrail.record_unchanged("./panics", status=101, env={"RUST_BACKTRACE": 1})
    if strip == "none":
        assert trace.counts("panics::risky") == [120]
        assert "panics::risky" in trace.result.stderr
    else:
        assert 120 in trace.calls().values()
