"""-p on a process that is being traced changes what is recorded."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from support.output import mentions
from support.process import Process, run, wait_until
from support.programs import SERVER
from support.server import Server
from support.tracer import CALLTRAIL, Recording

FUNCTIONS = ("handle", "parse", "leaf")


@pytest.fixture
def server(plain_cc, calltrail):
    with contextlib.ExitStack() as processes:
        def start(options):
            words = ["record", "-g", "--no-libcall", *options.split(), plain_cc(SERVER)]
            return Server(processes.enter_context(calltrail.start(*words)))

        yield start


def recorded():
    return Recording(Path("calltrail.data").resolve())


@pytest.mark.parametrize("first, changes, counts", [
    ("-P .", ["-N parse"], [2, 1, 1]),
    ("-P .", ["-D 3"], [2, 1, 1]),
    ("-P . -D 2", ["-D 4"], [1, 1, 0]),
    ("-P .", ["-t 10s", "-t 0"], [2, 2, 2]),
    ("-P .", ["-F parse", "-F parse@clear"], [2, 3, 3]),
    ("-P . -N serve", ["-N serve@clear"], [1, 1, 1]),
    ("-P .", ["-C parse"], [2, 2, 1]),
    ("-P .", ["-T handle@depth=1"], [2, 1, 1]),
    ("-P .", ["--trace=off", "--trace=on"], [2, 2, 2]),
    ("-P . --trace=off", ["--trace=on", "-N leaf"], [2, 2, 1]),
    ("-P handle", ["-P leaf"], [2, 0, 1]),
    ("-P .", ["-U parse", "-P parse -U leaf"], [3, 2, 2]),
])
def test_a_change_holds_from_the_next_call_on(server, calltrail, first, changes, counts):
    running = server(first)
    running.do(0)
    for change in changes:
        assert calltrail("-p", running.pid, *change.split()).checked().stdout == ""
        running.do(0)
    running.end().checked()
    assert recorded().counts(*FUNCTIONS) == counts
    assert mentions(recorded().remarks(), "the selection changed")


def test_calls_stay_inside_their_callers_across_a_change(server, calltrail):
    running = server("-P .")
    calltrail("record", "-p", running.pid, "-N", "leaf").checked()
    running.do(0)
    running.end().checked()
    assert "main;serve;handle;parse" in recorded().paths()
    assert recorded().counts("main", "serve") == [1, 1]


def test_an_attached_process_takes_changes_and_snapshots(plain_cc, calltrail):
    with Process(plain_cc(SERVER)) as process:
        running = Server(process)
        with calltrail.start("record", "--ring", "1M", "-P", ".", "-p", running.pid) as recorder:
            wait_until(lambda: "attached" in recorder.stderr, "the attach")
            running.do(0)
            calltrail("-p", running.pid, "-N", "parse").checked()
            running.do(0)
            calltrail("snapshot", "-p", running.pid).checked()
            os.kill(recorder.pid, signal.SIGINT)
            recorder.wait().checked()
        running.end().checked()
    assert Recording(Path("snapshot.data")).counts(*FUNCTIONS) == [2, 1, 1]


@pytest.mark.parametrize("words, message", [
    ("record", "already"), ("slower -t 1ms", "already"), ("record -D 2 --duration 1s", "already"),
    ("-F pa(rse", "not a regular expression"), ("-N leaf -P pa(rse", "not a regular expression"),
    ("-T handle@arg1", "only at the start"), ("-T handle@snapshot", "--ring"),
    ("--match=glob -F p*", "--match"),
])
def test_a_refused_change_changes_nothing(server, calltrail, words, message):
    running = server("-P .")
    result = calltrail(*words.split(), "-p", running.pid)
    assert result.status == 1 and message in result.stderr
    running.do(0)
    running.end().checked()
    assert recorded().counts(*FUNCTIONS) == [1, 1, 1]


def test_a_name_that_matches_nothing_is_told_to_whoever_asked(server, calltrail):
    result = calltrail("-p", server("-P .").pid, "-N", "prase").checked()
    assert mentions(result.stderr, "prase matches no function", "did you mean parse")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_another_user_can_change_nothing(server):
    running = server("-P .")
    # With these the user can read the process's map, and so finds the socket.
    rights = "+sys_ptrace,+dac_read_search"
    result = run("setpriv", "--reuid=65534", f"--inh-caps={rights}", f"--ambient-caps={rights}",
                 CALLTRAIL, "-p", running.pid, "--trace=off")
    assert result.status == 1 and "another user's" in result.stderr
    running.do(0)
    running.end().checked()
    assert recorded().counts(*FUNCTIONS) == [1, 1, 1]
