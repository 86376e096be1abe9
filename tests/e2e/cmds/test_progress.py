"""A long command shows its progress on a terminal. A clock of the test's decides what is long."""

import os
import pty
import re
import threading
import tty

import pytest

from support.process import run
from support.programs import CHAIN
from support.staged import stage
from support.tracer import CALLTRAIL

ERASE = "\r\x1b[K"
CLOCK = """
    #include <sys/syscall.h>
    #include <time.h>
    #include <unistd.h>
    int clock_gettime(clockid_t clock, struct timespec *time)
    {
        static time_t now = 1;

        if (clock != CLOCK_MONOTONIC_COARSE)
            return syscall(SYS_clock_gettime, clock, time);
        *time = (struct timespec){ now += STEP, 0 };
        return 0;
    }
"""


@pytest.fixture
def recording():
    return stage("thread 1 t\n  main 1us\n    step 1us x500")


@pytest.fixture
def clock(plain_cc):
    """An environment in which so many seconds pass between two looks at the progress."""
    return lambda step: {"LD_PRELOAD": plain_cc.library(CLOCK, f"-DSTEP={step}", name="clock.so")}


def on_terminal(streams, *words, env):
    """What calltrail writes to a terminal that is these of its streams, and its stdout."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    written = bytearray()

    def read():
        while not written.endswith(b"\0"):
            written.extend(os.read(ours, 4096))

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    redirections = " ".join(f"{stream}>{os.ttyname(theirs)}" for stream in streams)
    result = run("sh", "-c", f'exec "$@" {redirections}', "-", CALLTRAIL, *words, env=env)
    os.write(theirs, b"\0")
    reader.join()
    os.close(ours)
    os.close(theirs)
    return written[:-1].decode(), result.checked().stdout


@pytest.mark.parametrize("view", ["report", "graph", "replay", "info", "dump --format=csv"])
def test_progress_rises_on_one_line_and_is_erased(recording, clock, view):
    shown, stdout = on_terminal([2], *view.split(), "-d", recording.path, env=clock(1))
    first, *lines, last = shown.split(ERASE)
    percents = [int(re.fullmatch(r"reading calls: (\d+)%", line)[1]) for line in lines]
    assert (first, last) == ("", "")
    assert len(set(percents)) > 5 and percents == sorted(percents) and percents[-1] <= 100
    assert stdout == recording.view(*view.split())


def test_a_short_job_shows_none(recording, clock):
    assert on_terminal([2], "report", "-d", recording.path, env=clock(0))[0] == ""


def test_a_file_gets_none(recording, clock, calltrail):
    assert calltrail("report", "-d", recording.path, env=clock(1)).checked().stderr == ""


@pytest.mark.parametrize("view", ["replay", "dump"])
def test_it_keeps_out_of_lines_that_stream_to_the_terminal(recording, clock, view):
    shown, _ = on_terminal([1, 2], view, "--no-pager", "--color=no", "-d", recording.path,
                           env=clock(1))
    assert shown == recording.view(view)


def test_the_recorder_shows_its_own(plain_cc, clock):
    shown, _ = on_terminal([2], "record", "--no-event", plain_cc(CHAIN, "-g"), env=clock(1))
    assert re.search(r"reading source lines: \d+%", shown) and shown.endswith(ERASE)
