"""--cull, --clock=none and --trace=off make tracing cheaper, and the trace says what it lacks."""

from pathlib import Path

import pytest

from support.kernel import folded_samples, lacks_perf, samples_in
from support.output import mentions, parse_replay
from support.process import wait_until
from support.programs import CHAIN, CHAIN_TREE, LOOP, PAUSING
from support.tracer import Recording

ROUNDS, CALLS = 300, 10_000
HOT_AND_SLOW = f"""
    #include "hazard.h"
    KEEP u64 rare(u64 x) {{ return x * 1003; }}
    KEEP u64 slow(u64 x) {{ for (int i = 0; i < {CALLS}; i++) x = leaf(x); return rare(x); }}
    int main(void)
    {{
        u64 x = 1;
        for (int i = 0; i < {ROUNDS}; i++)
            x = slow(x);
        printf("%lu\\n", x);
    }}
"""


@pytest.mark.timing
def test_cull_only_counts_what_is_hot_and_tiny_and_nothing_else(cc, calltrail):
    trace = calltrail.record_unchanged(cc(HOT_AND_SLOW), options="--cull")
    calls = trace.calls()
    assert (calls["slow"], calls["rare"]) == (ROUNDS, ROUNDS)
    assert calls["leaf [culled]"] == ROUNDS * CALLS
    assert ROUNDS * CALLS / 2 < int(trace.info()["calls only counted"]) <= ROUNDS * CALLS - 1024
    assert mentions(trace.result.stderr, r"\b1\b", "partial")


@pytest.mark.timing
def test_samples_tell_the_total_time_of_a_culled_function(plain_cc, calltrail):
    if lacks_perf():
        pytest.skip("perf events are forbidden here")
    trace = calltrail.record("--cull", plain_cc("""
        #include "hazard.h"
        #include <time.h>
        KEEP void spin(long turns) { while (turns--) __asm__ volatile(""); }
        int main(void)
        {
            for (int i = 0; i < 1000000; i++)
                spin(0);
            for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC * 3 / 10;)
                spin(1000000);
        }
    """))
    samples = samples_in(folded_samples(trace), "main;spin")
    whole, traced = (trace.rows(*options)["spin"] for options in ([], ["-D", 9]))
    assert whole["culled"] and whole["self_ns"] == traced["self_ns"]
    assert 0 < samples / 2 < (whole["total_ns"] - traced["total_ns"]) / 1e6 <= samples
    assert mentions(trace.result.stderr, "estimates.*samples")


@pytest.mark.parametrize("option", ["-A leaf@arg1", "-F leaf"])
def test_cull_spares_a_function_that_the_user_has_named(plain_cc, calltrail, option):
    trace = calltrail.record("--cull", *option.split(), plain_cc(LOOP), 1_000_000)
    assert trace.counts("leaf") == [1_000_000]


def test_without_a_clock_order_and_counts_are_exact(cc, calltrail):
    trace = calltrail.record("--clock=none", cc(CHAIN))
    assert trace.tree() == CHAIN_TREE
    assert {call.nanoseconds for call in parse_replay(trace.view("replay"))} == {None}
    trace = calltrail.record_unchanged(cc(HOT_AND_SLOW), options="--clock=none")
    assert trace.counts("slow", "leaf") == [ROUNDS, ROUNDS * CALLS]


@pytest.mark.parametrize("option", ["-t 1us", "--cull", "--sample"])
def test_what_needs_times_is_refused_without_a_clock(plain_cc, calltrail, option):
    result = calltrail("record", "--clock=none", *option.split(), plain_cc(CHAIN))
    assert (result.status, result.stdout) == (1, "")
    assert mentions(result.stderr, "clock=none", option.split()[0])


def test_a_trigger_by_time_is_refused_without_a_clock(plain_cc, calltrail):
    result = calltrail("record", "--clock=none", "-T", "a@time=1us", plain_cc(CHAIN))
    assert (result.status, result.stdout) == (1, "")
    assert mentions(result.stderr, "clock=none", "time=")


def test_with_tracing_off_the_program_runs_and_nothing_is_recorded(cc, calltrail):
    assert not calltrail.record_unchanged(cc(HOT_AND_SLOW), options="--trace=off").calls()


def test_hooks_that_are_skipped_can_be_switched_on_from_outside(plain_cc, calltrail, tmp_path):
    with calltrail.start("record", "--trace=off", plain_cc(PAUSING), 500) as process:
        process.wait_for_output("\n")
        wait_until(lambda: Path("calltrail.data").exists(), "the recording")
        calltrail("-p", process.stdout.split()[1], "--trace=on").checked()
        Path("go").touch()
        process.wait().checked()
    assert Recording(tmp_path / "calltrail.data").counts("leaf") == [500]
