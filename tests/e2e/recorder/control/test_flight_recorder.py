"""--ring, snapshots and --max-size."""

import os
import signal
from pathlib import Path

import pytest

from support.output import mentions
from support.programs import CHAIN, CHAIN_TREE, LOOP, SERVER
from support.server import Server
from support.tracer import Recording

# The arguments of leaf are random, so that 300,000 calls of it cannot be packed into 1 MB.
BULKY = "-P . -A leaf@arg1 --no-libcall --no-sched"
RING = f"record -d ring.data --ring 1M {BULKY}".split()
HANDLE = "handle\n  parse\n    leaf(1)"


def recording(name):
    return Recording(Path(name).resolve())


def size_of(name):
    return Path(name, "trace.ct").stat().st_size


def test_a_ring_that_never_fills_holds_the_whole_run(cc, calltrail):
    trace = calltrail.record("--ring", "1M", "-P", ".", cc(CHAIN))
    assert trace.tree() == CHAIN_TREE
    assert not mentions(trace.remarks(), "only the last")


@pytest.mark.parametrize("options", ["", "--no-event"])
def test_the_newest_calls_are_written_at_the_end_inside_their_callers(plain_cc, calltrail, options):
    with calltrail.start(*RING, *options.split(), plain_cc(SERVER)) as process:
        server = Server(process)
        server.do(0, 0, "w", 0)
        assert size_of("ring.data") < 100
        server.end().checked()
    calls = recording("ring.data").calls()
    assert calls["handle"] == 1 and 30000 < calls["leaf"] < 300000
    assert size_of("ring.data") < 1.2 * 2**20
    assert recording("ring.data").paths() >= {"main;serve;churn;leaf", "main;serve;handle", "idle"}
    assert mentions(recording("ring.data").remarks(), "only the last")
    assert not recording("ring.data").is_cut_short()


def test_a_waiting_thread_is_kept_though_the_recorder_lags_at_the_end(plain_cc, calltrail):
    program = plain_cc("""
        #include "hazard.h"
        static volatile int has_begun;
        KEEP void *idle(void *unused) { for (has_begun = 1;;) pause(); }
        int main(void)
        {
            start_thread(idle, 0);
            while (!has_begun)
                usleep(1000);
            for (u64 i = 0, x = 1; i < 300000; i++)
                x = leaf(x);
        }
    """)
    for _ in range(15):  # it does not lag every time
        trace = calltrail.record("--ring", "1M", *BULKY.split(), "--no-event", program)
        assert "idle" in trace.paths()


def test_a_crash_leaves_the_calls_that_led_to_it(plain_cc, calltrail):
    with calltrail.start(*RING, plain_cc(SERVER)) as process:
        server = Server(process)
        server.do("w")
        assert server.end("c").status == -signal.SIGSEGV
    calls, _, stack = recording("ring.data").view("replay").partition("crashed with SIGSEGV")
    assert mentions(calls[-500:], r"\[2\] crash\n\[1\] serve") and "#0   crash" in stack


def test_a_snapshot_is_taken_on_request_and_the_program_goes_on(plain_cc, calltrail):
    with calltrail.start(*RING, plain_cc(SERVER)) as process:
        server = Server(process)
        server.do(0, "w", 0, 0)
        calltrail("snapshot", "-p", server.pid, "-d", "first.data").checked()
        server.do(0)
        calltrail("snapshot", "-p", server.pid).checked()
        server.end().checked()
    assert recording("first.data").tree(root="handle") == f"{HANDLE}\n{HANDLE}"
    assert recording("snapshot.data").counts("handle") == [3]
    assert recording("first.data").paths() >= {"main;serve;handle", "idle"}
    assert not recording("first.data").is_cut_short()


def test_a_slow_call_triggers_a_snapshot_with_all_that_it_called(plain_cc, calltrail):
    words = [*RING, "-T", "handle@snapshot,time=200ms", "--snapshots", 2, plain_cc(SERVER)]
    with calltrail.start(*words) as process:
        server = Server(process)
        server.do(0, 1, 201, 201, 201)
        result = server.end().checked()
    assert recording("ring.data.1").tree(root="handle").startswith("\n".join([HANDLE] * 3))
    assert recording("ring.data.2").counts("handle")[0] >= 4
    assert not Path("ring.data.3").exists()
    assert mentions(result.stderr, r"ring\.data\.1", "--snapshots")


def test_threads_that_ended_before_the_ring_begins_are_forgotten(plain_cc, calltrail):
    trace = calltrail.record("--ring", "1M", *BULKY.split(), plain_cc(r"""
        #include "hazard.h"
        #include <pthread.h>
        KEEP void *work(void *n) { for (u64 i = (u64)n, x = 1; i--;) x = leaf(x); return NULL; }
        int main(void)
        {
            for (long i = 0; i <= 200; i++) {
                pthread_t thread;
                pthread_create(&thread, NULL, work, (void *)(i < 200 ? 1L : 300000L));
                pthread_join(thread, NULL);
            }
        }
    """))
    assert trace.info()["number of tasks"] == "2"


def test_max_size_keeps_the_first_calls_and_lets_the_program_finish(plain_cc, calltrail):
    trace = calltrail.record_unchanged(plain_cc(LOOP), 300000, options=f"--max-size 1M {BULKY}")
    assert 2**19 < size_of(trace.path) <= 2**20
    assert trace.counts("main") == [1] and 30000 < trace.counts("leaf")[0] < 300000
    assert mentions(trace.result.stderr, "--max-size")
    assert mentions(trace.remarks(), "later calls are missing")
    assert trace.info()["exit status"].startswith("exited")


@pytest.mark.parametrize("words, message", [
    ("record --ring 4K", "1M or more"), ("record --max-size 4K", "1M or more"),
    ("record --ring 1M --max-size 1M", "exclude each other"), ("live --ring 1M", "record"),
    ("record -T main@snapshot", "needs a ring"), ("record --snapshots 3", "needs a ring"),
])
def test_what_cannot_work_is_refused_before_the_program_runs(calltrail, words, message):
    result = calltrail(*words.split(), "echo", "ran")
    assert (result.status, result.stdout) == (1, "")
    assert message in result.stderr


def test_snapshot_says_why_there_is_none(plain_cc, calltrail):
    with calltrail.start("record", plain_cc(SERVER)) as process:
        server = Server(process)
        assert "--ring" in calltrail("snapshot", "-p", server.pid).stderr
        server.end().checked()
    assert "no process" in calltrail("snapshot", "-p", server.pid).stderr
    assert "not tracing" in calltrail("snapshot", "-p", os.getpid()).stderr
    assert not Path("snapshot.data").exists()
