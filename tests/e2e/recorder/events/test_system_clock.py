"""Where the kernel does not trust the CPU's counter, events carry the time of the system clock."""

from pathlib import Path

import pytest

from support.process import run, with_bind_mount
from support.programs import CHAIN, CHAIN_TREE, LOOP
from support.tracer import CALLTRAIL, Recording

CLOCK_SOURCE = "/sys/devices/system/clocksource/clocksource0/current_clocksource"

# Prints the time that passes just inside nap(), and just outside.
NAPS = r"""
    #include "hazard.h"
    #include <time.h>
    static inline __attribute__((always_inline)) u64 now(void)
    {
        struct timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        return time.tv_sec * 1000000000UL + time.tv_nsec;
    }
    KEEP u64 nap(void) { u64 start = now(); usleep(20000); return now() - start; }
    int main(void)
    {
        u64 start = now(), inside = nap();
        printf("%lu %lu\n", inside, now() - start);
    }
"""


@pytest.fixture
def record(tmp_path):
    """Records in a private mount namespace, where the kernel seems to use another clock source."""
    Path("source").write_text("hpet\n")
    disguised = with_bind_mount("source", CLOCK_SOURCE)
    if run(*disguised, "true").status != 0:
        pytest.skip("no private mount can cover the name of the clock source")

    def recorded(*words):
        result = run(*disguised, CALLTRAIL, "record", "--no-event", *words).checked()
        return Recording(tmp_path / "calltrail.data"), result.stdout

    return recorded


def total_ns(recording, function, *options):
    return recording.rows(*options)[function]["total_ns"]


def test_the_calls_are_the_same(cc, record):
    recording, _ = record(cc(CHAIN))
    assert recording.tree() == CHAIN_TREE


def test_a_call_lasts_as_long_as_the_program_saw_it_last(plain_cc, record):
    recording, output = record(plain_cc(NAPS))
    inside, outside = map(int, output.split())
    assert inside <= total_ns(recording, "nap") <= outside


def test_the_cost_of_a_call_is_known_and_can_be_taken_out(plain_cc, record):
    recording, _ = record(plain_cc(LOOP), 10_000)
    cost = float(recording.info()["cost of a call"].split()[0]) + 0.1  # it is shown rounded
    taken = total_ns(recording, "main", "--compensate=no") - total_ns(recording, "main")
    assert 0 < taken <= cost * (recording.calls().total() + 1)


@pytest.mark.timing
def test_what_is_hot_and_tiny_is_culled(plain_cc, record):
    recording, _ = record("--cull", plain_cc(LOOP), 3_000_000)
    assert recording.calls()["leaf [culled]"] == 3_000_000
    assert 0 < int(recording.info()["calls only counted"]) <= 3_000_000 - 1024
