"""An attached process does not wait for a recorder that is held up. A launched one does."""

import contextlib
import os
import re
import select
import signal
import socket
import time
from pathlib import Path

import pytest

from support.attaching import code_of, running
from support.output import mentions
from support.pipe_server import ask, ends_well, server
from support.process import Process, state_of, wait_until
from support.programs import PAUSING, SHAPE_LIBRARY
from support.tracer import CALLTRAIL, Recording

CALLS = 2_000_000  # more than the buffers hold
BUSY = f"for (int i = 0; request == 'w' && i < {CALLS}; i++) leaf(i)"
NOISE = "for (u64 i = 0, x = 1; i < 3000000; i++) x = leaf(x)"  # its values do not compress
WAIT = "linux:schedule (waiting for calltrail)"


@contextlib.contextmanager
def recorder_of(process, *options, env=None):
    with Process(CALLTRAIL, "record", "-p", process.pid, *options, env=env) as recorder:
        wait_until(lambda: "attached" in recorder.stderr, "the recorder")
        yield recorder


@contextlib.contextmanager
def stopped(recorder):
    os.kill(recorder.pid, signal.SIGSTOP)
    wait_until(lambda: state_of(recorder.pid) == "T", "the recorder to stop")
    yield
    os.kill(recorder.pid, signal.SIGCONT)


def detach(recorder):
    recorder.signal_group(signal.SIGINT)
    return recorder.wait().checked(), Recording(Path("calltrail.data").resolve())


def test_events_are_dropped_and_counted_until_the_recorder_is_back(plain_cc):
    with running(server(plain_cc, extra=BUSY)) as process:
        with recorder_of(process, "-P", "handle|leaf", "--no-libcall") as recorder:
            with stopped(recorder):
                ask(process, "w")
            wait_until(lambda: ask(process, "a") or
                       Recording(Path("calltrail.data").resolve()).calls()["handle"] > 1, "a call")
            result, trace = detach(recorder)
        requests = len(process.stdout) - len("ready ")
        assert ends_well(process)
    assert mentions(result.stderr, "events are lost", "recorder was stopped")
    lost, (handles, leaves) = int(trace.info()["lost events"]), trace.counts("handle", "leaf")
    assert 0 < leaves < CALLS
    assert abs(2 * (CALLS + 2 * requests - handles - leaves) - lost) <= 4
    assert WAIT in trace.rows() and "waits for calltrail" in trace.info()


def test_a_library_is_loaded_while_the_recorder_is_stopped(plain_cc):
    library = plain_cc.library(SHAPE_LIBRARY, name="libshape.so")
    load = f'((int (*)(int))dlsym(dlopen("{library}", RTLD_NOW), "shape_area"))(1)'
    with running(server(plain_cc, extra=load)) as process:
        with recorder_of(process, "-P", ".", "-P", ".@libshape") as recorder:
            with stopped(recorder):
                ask(process, "a")
            result, _ = detach(recorder)
        assert mentions(result.stderr, "library", "did not wait")
        assert ends_well(process)


def test_a_process_goes_on_while_nobody_reads_the_tools_output(plain_cc):
    os.mkfifo("unread")
    with running(server(plain_cc, extra=BUSY)) as process, \
            open(os.open("unread", os.O_RDWR)) as unread, \
            Process("sh", "-c", 'exec "$@" >unread', "-", CALLTRAIL, "--follow", "-p",
                    process.pid, "-P", "."):
        wait_until(lambda: select.select([unread], [], [], 0)[0] or ask(process, "a"), "a call")
        ask(process, "ww")
        assert ends_well(process)


def test_a_process_goes_on_while_the_host_takes_nothing(plain_cc):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with running(server(plain_cc, extra=NOISE)) as process, \
            Process(CALLTRAIL, "recv", "-d", "inbox", "--port", port) as recv:
        wait_until(lambda: "listening" in recv.stderr, "recv")
        with recorder_of(process, "--host", "127.0.0.1", "--port", port, "-A", "leaf@arg1") as tool:
            recv.signal_group(signal.SIGSTOP)
            ask(process, "a")
            recv.signal_group(signal.SIGCONT)
            assert mentions(detach(tool)[0].stderr, "events are lost")
        assert ends_well(process)


def test_many_short_waits_count_as_a_long_one(plain_cc):
    slow_disk = plain_cc.for_the_tool(r"""
        #include <sys/syscall.h>
        #include <unistd.h>
        ssize_t pwrite(int fd, const void *data, size_t size, off_t at)
        {
            usleep(size / 10);
            return syscall(SYS_pwrite64, fd, data, size, at);
        }
    """, name="libslow.so")
    with running(server(plain_cc, extra=NOISE)) as process:
        with recorder_of(process, "-A", "leaf@arg1", env={"LD_PRELOAD": slow_disk}) as recorder:
            ask(process, "w")
            assert mentions(detach(recorder)[0].stderr, "events are lost", "too slow")


def test_the_duration_holds_while_the_recorder_is_stopped(plain_cc):
    with running(server(plain_cc)) as process:
        original = code_of(process.pid)
        with recorder_of(process, "--duration", "1s") as recorder:
            with stopped(recorder):
                time.sleep(1.1)
                ask(process, "late")
            recorder.wait().checked()
        assert Recording(Path("calltrail.data").resolve()).counts("handle") == [0]
        assert code_of(process.pid, original) == original


def test_a_launched_program_waits_and_the_wait_is_shown_as_the_tracers(plain_cc, calltrail):
    with calltrail.start("record", plain_cc(PAUSING), CALLS) as recorder:
        recorder.wait_for_output("ready")
        pid = int(re.search(r"ready (\d+)", recorder.stdout)[1])
        with stopped(recorder):
            Path("go").touch()
            wait_until(lambda: "futex" in Path(f"/proc/{pid}/wchan").read_text(), "the wait")
            time.sleep(0.2)
        recorder.wait().checked()
    trace = Recording(Path("calltrail.data").resolve())
    assert trace.counts("leaf") == [CALLS + 1000] and trace.is_whole()
    assert trace.rows()[WAIT]["total_ns"] >= 200_000_000


@pytest.mark.timing
def test_the_wait_lasts_50_ms_at_most(plain_cc):
    with running(server(plain_cc, extra=BUSY)) as process:
        with recorder_of(process, "-P", ".") as recorder:
            with stopped(recorder):
                ask(process, "w")
            trace = detach(recorder)[1]
    assert 40 < float(trace.info()["waits for calltrail"].split()[0]) <= 50
