"""The options of `record` that are neither filters nor arguments."""

import os
import re
import shutil
import time
from pathlib import Path

import pytest

from support.output import mentions, parse_replay
from support.process import wait_until
from support.programs import CHAIN, CHAIN_TREE, LOOP, PAUSING
from support.tracer import LIBMCOUNT, Recording

SIGNALS_ITSELF = """
    #include "hazard.h"
    KEEP int first(int x) { return x * 1001; }
    KEEP int second(int x) { return x * 1003; }
    KEEP int third(int x) { return x * 1005; }
    int main(void)
    {
        first(1);
        raise(SIGUSR1);
        second(2);
        raise(SIGUSR2);
        third(3);
        puts("survived");
    }
"""


@pytest.mark.parametrize("options, counts", [
    ("--signal SIGUSR1@trace_off --signal SIGUSR2@trace_on", [1, 0, 1]),
    ("--trace=off --signal SIGUSR1@trace_on --signal SIGUSR2@trace_off", [0, 1, 0]),
    ("--signal SIGUSR1@finish --signal SIGUSR2@trace_on", [1, 0, 0]),
    ("--signal usr1@trace_on;usr2@finish", [1, 1, 0]),
])
def test_a_signal_switches_tracing(cc, calltrail, options, counts):
    trace = calltrail.record(*options.split(), cc(SIGNALS_ITSELF))
    assert trace.result.stdout == "survived\n"
    assert trace.counts("first", "second", "third") == counts


@pytest.mark.parametrize("option, value", [
    ("--signal", "SIGNOPE@finish"), ("--signal", "SIGUSR1@dance"), ("--signal", "SIGKILL@finish"),
    ("--clock", "sundial"), ("--buffer", "lots"), ("--max-stack", "-1"),
    ("--libmcount-path", "/no/such/folder"),
])
def test_a_bad_value_is_refused_by_name(plain_cc, calltrail, option, value):
    result = calltrail("record", f"{option}={value}", plain_cc(CHAIN))
    assert result.status > 0
    assert result.stdout == ""
    assert mentions(result.stderr, "|".join([option, *value.split("@")]))


def test_estimate_return_gives_the_tree_and_leaves_return_addresses_alone(cc, calltrail):
    program = cc(r"""
        #include "hazard.h"
        // Above 48 bits lies the signature, which differs from run to run.
        KEEP u64 peek(void) { return ((u64 *)__builtin_frame_address(0))[1] ARM(<< 16 >> 16); }
        KEEP long outer(void) { return peek() - (u64)outer + leaf(0); }
        int main(void) { long first = outer(); printf("%ld\n", first + outer()); }
    """, "-fno-omit-frame-pointer")
    trace = calltrail.record_unchanged(program, options="-e --no-libcall")
    assert trace.tree() == "main" + "\n  outer\n    peek\n    leaf" * 2


@pytest.mark.parametrize("name, clock", [
    ("mono", time.CLOCK_MONOTONIC), ("mono_raw", time.CLOCK_MONOTONIC_RAW),
    ("boot", time.CLOCK_BOOTTIME), ("realtime", time.CLOCK_REALTIME),
])
def test_timestamps_are_on_the_chosen_clock(plain_cc, calltrail, name, clock):
    program = plain_cc(CHAIN)
    before = time.clock_gettime(clock)
    trace = calltrail.record("--clock", name, program)
    after = time.clock_gettime(clock)
    times = [float(each) for each in re.findall(r"\d+\.\d{9}", trace.view("replay", "-f", "time"))]
    assert before <= times[0] < times[-1] <= after


@pytest.mark.parametrize("size", ["4K", "100000", "8M"])
def test_no_call_is_lost_whatever_the_buffer(plain_cc, calltrail, size):
    trace = calltrail.record("-b", size, plain_cc(LOOP), 300_000)
    assert trace.counts("leaf") == [300_000]


def test_max_stack_limits_the_depth(cc, calltrail):
    assert calltrail.record("--max-stack", 2, cc(CHAIN)).tree() == "main\n  a"


def test_keep_pid_gives_the_program_the_tools_process_id(plain_cc, calltrail, tmp_path):
    program = plain_cc(r"""
        #include "hazard.h"
        int main(void)
        {
            printf("%d %d\n", getpid(), waitpid(-1, NULL, WNOHANG));
            return leaf(0) ? 5 : 0;
        }
    """)
    with calltrail.start("record", "--keep-pid", program) as process:
        result = process.wait()
        assert (result.status, result.stdout) == (5, f"{process.pid} -1\n")
        recording = Recording(tmp_path / "calltrail.data")
        recording.wait_until_finished()
    assert {call.thread for call in parse_replay(recording.view("replay"))} == {process.pid}


def test_no_randomize_addr_fixes_the_addresses(plain_cc, calltrail):
    program = plain_cc('int main(void) { __builtin_printf("%p", main); }', "-fPIE", "-pie")
    first, second = (calltrail.record("--no-randomize-addr", program).result for _ in range(2))
    if mentions(first.stderr, "not permitted"):
        pytest.skip("this container forbids turning address randomisation off")
    assert first.stdout == second.stdout != ""


def test_time_prints_the_resources_used_on_stderr(plain_cc, calltrail):
    result = calltrail.record("--time", plain_cc(CHAIN)).result
    assert result.stdout == "in b\n"
    assert mentions(result.stderr, r"elapsed.*\d", r"user.*\d", r"system.*\d")


def test_nop_runs_the_program_and_records_nothing(plain_cc, calltrail):
    assert calltrail("record", "--nop", plain_cc(CHAIN)).checked().stdout == "in b\n"
    assert not os.path.exists("calltrail.data")


@pytest.mark.parametrize("option", ["--libmcount-path", "--library-path"])
def test_libmcount_path_chooses_the_runtime(calltrail, tmp_path, option):
    os.mkdir("elsewhere")
    shutil.copy(LIBMCOUNT, "elsewhere")
    maps = calltrail.record(option, "elsewhere", "sh", "-c", "cd /; cat /proc/self/maps")
    assert f"{tmp_path}/elsewhere/libmcount.so" in maps.result.stdout


@pytest.mark.parametrize("option", ["--force", "--no-pltbind", "--libmcount-single",
                                    "--num-thread=2", "--rt-prio=1"])
def test_uftraces_other_options_do_no_harm(plain_cc, calltrail, option):
    assert calltrail.record("-P", ".", option, plain_cc(CHAIN)).tree() == CHAIN_TREE


@pytest.mark.parametrize("option, start", [
    ("-P.", ""), ("--keep-pid", ""), ("-P.", "daemon(1, 1)"),
], ids=["plain", "keeping its pid", "daemon"])
def test_duration_ends_the_tracing_and_the_program_goes_on(plain_cc, calltrail, option, start):
    recording = Recording(Path("calltrail.data").resolve())
    program = plain_cc(PAUSING.replace("work(1000);", f"{start}; alarm(100); work(1000);"))
    with calltrail.start("record", "--duration", "200ms", option, program, 100_000) as process:
        process.wait_for_output("ready")
        wait_until(lambda: mentions(calltrail("info").stdout, "missing: --duration"), "the end")
        Path("go").touch()
        process.wait_for_output("done")
        process.wait().checked()
    assert recording.calls()["leaf"] < 100_000
