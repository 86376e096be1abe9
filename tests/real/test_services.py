"""Servers under load are attached to 100 times, by a tool that is sometimes stopped or killed."""

import contextlib
import os
import random
import re
import signal
import threading
import time
from pathlib import Path

import pytest

from support import services
from support.attaching import attached, running
from support.runtimes.libcs import linked
from support.process import is_running, run, wait_until
from support.redis import redis_server
from support.tracer import Recording

pytestmark = pytest.mark.slow

ATTACHES = 100
BUSY_THREADS = Path(__file__).parent / "programs" / "busy_threads.cpp"


@contextlib.contextmanager
def requests_made(command):
    """Runs the command again and again during the block. Each run must succeed."""
    results, ends = [], threading.Event()

    def repeat():
        while not ends.is_set():
            results.append(run(*command))

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        ends.set()
        thread.join()
    assert results and [result for result in results if result.status] == []


def attach_once(calltrail, pid, turn, dice):
    """What the tool said. Of ten, one is killed at any moment, one later, and one is stopped."""
    with calltrail.start("record", "-p", pid, "-P", ".", "--duration", "30ms") as tool:
        if turn % 10 == 3:
            time.sleep(dice.uniform(0, 0.1))
            return ""
        wait_until(lambda: "attached" in tool.stderr or not is_running(tool.pid), "the tool")
        if turn % 10 == 6:
            return tool.stderr
        if turn % 10 == 9:
            os.kill(tool.pid, signal.SIGSTOP)
            time.sleep(0.3)
            os.kill(tool.pid, signal.SIGCONT)
        return tool.wait().stderr


def attach_often(calltrail, pids):
    dice, attaches, calls, refusals = random.Random(15), 0, 0, []
    for turn in range(3 * ATTACHES):
        pid = dice.choice(pids())
        said = attach_once(calltrail, pid, turn, dice)
        assert "no sense" not in said
        if "attached" in said:
            attaches += 1
            if turn % 10 == 0:
                calls += sum(Recording(Path("calltrail.data")).calls().values())
        elif said and is_running(pid):
            refusals.append(said)
        if attaches == ATTACHES:
            break
    assert attaches == ATTACHES and calls > 1000, refusals


def skip_without_services():
    if os.geteuid() != 0:
        pytest.skip("these servers change their user, which only root can let them do")
    if not services.SERVICES_ROOT.exists():
        pytest.skip("make test-slow unpacks these servers, on Debian")


@pytest.mark.parametrize("service", [services.nginx, services.postgresql, services.sshd])
def test_a_service_fails_no_request(service, calltrail, public_folder):
    skip_without_services()
    with service(public_folder) as server, requests_made(server.request):
        attach_often(calltrail, server.pids)


def backends_of(postmaster):
    found = []
    for pid in services.children_of(postmaster):
        with contextlib.suppress(OSError):
            found += [pid] * ("127.0.0.1" in Path(f"/proc/{pid}/cmdline").read_text())
    return found


def test_postgresql_is_traced_as_a_family(calltrail, public_folder):
    skip_without_services()
    with services.postgresql(public_folder) as server:
        # `unshare` may come first. The postmaster is the one with several children.
        [postmaster] = [pid for pid in server.pids() if len(services.children_of(pid)) > 1]
        hint = calltrail("record", "-p", postmaster, "--duration", "10ms").stderr
        assert "--children" in hint
        with requests_made(server.request):
            wait_until(lambda: len(backends_of(postmaster)) == 4, "pgbench's connections")
            with attached(postmaster, "--children", "-P", "^PortalRun$") as under_way:
                run(*server.request).checked()
        assert under_way.is_whole() and under_way.counts("PortalRun") > [0]

        # A transaction of pgbench's has three updates.
        with attached(postmaster, "--children", "-P", "^transformUpdateTargetList$") as trace:
            run(*server.request[:-3], "-n", "-t", 250, "postgres").checked()
        assert trace.counts("transformUpdateTargetList") == [4 * 250 * 3]


def test_redis_fails_no_request(calltrail, tmp_path):
    with redis_server(tmp_path) as redis:
        with requests_made(redis.load("-t", "incr", "-n", 10_000)):
            attach_often(calltrail, lambda: [redis.pid])
        assert int(redis.ask("get", "counter:__rand_int__")) % 10_000 == 0


def test_a_program_that_throws_under_tcmalloc_makes_no_mistake(plain_cc, calltrail):
    program = plain_cc(BUSY_THREADS, "-O2", "-Wl,--no-as-needed", "-l:libtcmalloc.so.4",
                       "-l:libunwind.so.8")
    with running("nice", "-n", 10, program) as process:
        attach_often(calltrail, lambda: [process.pid])
        os.kill(process.pid, signal.SIGTERM)
        assert re.search(r"[1-9]\d* rounds", process.wait().checked().stdout)


@pytest.mark.parametrize("linkage", ["static", "musl", "static_musl"])
def test_a_static_or_musl_program_makes_no_mistake(plain_cc, calltrail, linkage):
    program = linked(plain_cc, linkage, BUSY_THREADS.with_name("busy_libc.c"), "-O2")
    with running("nice", "-n", 10, program) as process:
        attach_often(calltrail, lambda: [process.pid])
        os.kill(process.pid, signal.SIGTERM)
        assert re.search(r"[1-9]\d* rounds", process.wait().checked().stdout)


def test_a_static_program_that_throws_makes_no_mistake(plain_cc, calltrail):
    with running("nice", "-n", 10, plain_cc(BUSY_THREADS, "-O2", "-static")) as process:
        attach_often(calltrail, lambda: [process.pid])
        os.kill(process.pid, signal.SIGTERM)
        assert re.search(r"[1-9]\d* rounds", process.wait().checked().stdout)
