"""Attaching to processes that are hard at work."""

import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from support.attaching import attached, code_of, is_restored_after_a_kill, running
from support.process import Process, wait_until
from support.redis import redis_server
from support.tracer import Recording

pytestmark = pytest.mark.slow

BUSY_THREADS = Path(__file__).parent / "programs" / "busy_threads.cpp"


@pytest.fixture
def busy(request, plain_cc):
    """It aborts at the first wrong checksum. At a low priority, it leaves other tests a core."""
    flags = getattr(request, "param", "-O2").split()
    with running("nice", "-n", 10, plain_cc(BUSY_THREADS, *flags, "-pthread")) as process:
        yield process
        os.kill(process.pid, signal.SIGTERM)
        assert re.search(r"[1-9]\d* rounds, [1-9]\d* signals", process.wait().checked().stdout)


def test_200_times_in_and_out_of_eight_busy_threads(busy, calltrail, tmp_path):
    selections = ["-P .", "-P . -P .@libstdc++ -P .@libgcc", "-P mix -l", "-P .@."]
    original = code_of(busy.pid)
    calls = 0
    for turn in range(200):
        result = calltrail("record", "-p", busy.pid, "--duration", "5ms",
                           *selections[turn % 20 if turn % 20 < 4 else 0].split()).checked()
        assert "keeps its patches" not in result.stderr
        assert "no sense" not in result.stderr
        calls += Recording(tmp_path / "calltrail.data").calls()["mix"]
    assert calls > 1000
    assert code_of(busy.pid, original) == original


@pytest.mark.parametrize("busy", ["-O0 -DHANDLER_ROUNDS=20000"], indirect=True)
def test_in_and_out_of_threads_that_are_often_in_a_handler(busy, calltrail):
    for _ in range(30):
        calltrail("record", "--nop", "-p", busy.pid, "--duration", "1ms").checked()


def test_a_recorder_may_be_killed_at_any_moment(busy, calltrail):
    original = code_of(busy.pid)
    start = time.monotonic()
    calltrail("record", "-p", busy.pid, "--duration", "1ms").checked()
    whole, delays = time.monotonic() - start, random.Random(6)
    for _ in range(60):
        with calltrail.start("record", "--nop", "-p", busy.pid, "--duration", "1ms"):
            time.sleep(delays.uniform(0, whole))
    with attached(busy.pid) as trace:
        wait_until(lambda: trace.calls()["checksum"], "a call")
    assert is_restored_after_a_kill(busy.pid, original)


def test_redis_fails_no_request(tmp_path):
    requests = 300_000
    with redis_server(tmp_path) as redis:
        original = code_of(redis.pid)
        with Process(*redis.load("-t", "incr", "-n", requests)) as load:
            wait_until(lambda: redis.ask("get", "counter:__rand_int__"), "the first request")
            for _ in range(3):
                with attached(redis.pid, "-P", ".") as trace:
                    assert redis.ask("echo", "traced") == "traced"
                assert trace.counts("echoCommand") == [1]
            assert "rror" not in load.wait().checked().stdout + load.stderr
        assert redis.ask("get", "counter:__rand_int__") == str(requests)
        assert code_of(redis.pid, original) == original


def test_slower_catches_a_planted_sleep_in_redis(tmp_path, calltrail):
    def is_caught():
        assert redis.ask("debug", "sleep", "0.05") == "OK"
        return "debugCommand" in slower.stdout

    with redis_server(tmp_path) as redis, Process(*redis.load("-t", "get", "-l")):
        options = ["-t", "40ms", "-P", "debugCommand", "-p", redis.pid]
        with calltrail.start("slower", *options) as slower:
            wait_until(is_caught, "the slow call")
            slower.signal_group(signal.SIGINT)
            slower.wait().checked()
        assert redis.ask("ping") == "PONG"
