"""A recorder that has attached may be killed at any step, and the process goes on."""

import contextlib
import itertools
import os
import signal
from pathlib import Path

from support.attaching import attached, code_of, is_restored_after_a_kill, running
from support.output import mentions
from support.pipe_server import SERVER, ask, await_next_read, ends_well, server
from support.process import state_of, wait_until


def test_after_its_recorder_is_killed_a_process_goes_on_and_can_be_attached_to(cc, calltrail):
    busy = "for (int i = 0; i < 1000000; i++) leaf(i)"
    with running(server(cc, extra=busy)) as process:
        original = code_of(process.pid)
        with calltrail.start("record", "-p", process.pid) as recorder:
            wait_until(lambda: "attached" in recorder.stderr, "the recorder")
            ask(process, "a")
        ask(process, "b")
        with attached(process.pid, "--overhead=none") as trace:
            ask(process, "c")
        assert trace.counts("handle", "leaf") == [1, 1_000_001]
        assert code_of(process.pid, original) == original
        assert ends_well(process)


DIES_AT_A_WRITE = r"""
    #include <signal.h>
    #include <stdlib.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    ssize_t pwrite(int fd, const void *data, size_t size, off_t at)
    {
        static int writes;
        if (++writes == atoi(getenv("FATAL_WRITE")))
            raise(SIGKILL);
        return syscall(SYS_pwrite64, fd, data, size, at);
    }
"""


def test_the_next_attach_mends_what_a_recorder_left_at_any_of_its_writes(plain_cc, calltrail):
    killer = plain_cc.for_the_tool(DIES_AT_A_WRITE, name="libkiller.so")
    with running(server(plain_cc)) as process:
        original = code_of(process.pid)
        for write in itertools.count(1):
            result = calltrail("record", "--nop", "-p", process.pid, "--duration", "1ms",
                               env={"LD_PRELOAD": killer, "FATAL_WRITE": write})
            ask(process, "a")
            with attached(process.pid) as trace:
                ask(process, "b")
            assert trace.counts("handle", "leaf") == [1, 1], write
            assert is_restored_after_a_kill(process.pid, original), write
            if result.status != -signal.SIGKILL:
                break
        assert result.status == 0 and write > 20
        assert ends_well(process)


def test_a_process_whose_launcher_was_killed_can_be_attached_to(plain_cc, calltrail):
    with calltrail.start("record", "-d", "first", server(plain_cc)) as launcher:
        launcher.wait_for_output("ready")
        pid = int(Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text())
        os.kill(launcher.pid, signal.SIGKILL)
        launcher.wait()
        with attached(pid) as trace:
            ask(launcher, "ab")
    assert trace.counts("handle") == [2]


# Stops the recorder in the CALLth call that it has a borrowed thread make, before that thread's
# STEPth run from one system call to the next.
STOPS_IN_A_CALL = r"""
    #include <signal.h>
    #include <stdlib.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    #include <linux/ptrace.h>
    long ptrace(int request, int tid, void *address, void *data)
    {
        static int calls, steps;
        if (request == PTRACE_SETSIGMASK && *(long *)data)
            calls++, steps = 0;
        if (request == PTRACE_SYSCALL && calls == atoi(getenv("CALL")) &&
            ++steps == atoi(getenv("STEP")))
            raise(SIGSTOP);
        return syscall(SYS_ptrace, request, tid, address, data);
    }
"""


def server_with_idle_thread(cc):
    return cc(SERVER.replace("EXTRA", "").replace("int main(void)", """
        KEEP void *idle(void *unused) { for (;;) pause(); }
        int main(void)
    """).replace("mkfifo", "start_thread(idle, 0); mkfifo"))


@contextlib.contextmanager
def recorder_stopped(calltrail, stopper, pid, call, step):
    """Kills it after the block. Yields False if it has ended without coming that far."""
    with calltrail.start("record", "--nop", "-p", pid, "--duration", "1ms",
                         env={"LD_PRELOAD": stopper, "CALL": call, "STEP": step}) as recorder:
        wait_until(lambda: state_of(recorder.pid) in "TZ", "the recorder")
        yield state_of(recorder.pid) == "T"


def thread_ids(pid):
    return sorted(map(int, os.listdir(f"/proc/{pid}/task")))


def await_all(pid, state):
    wait_until(lambda: {state_of(tid) for tid in thread_ids(pid)} == {state}, f"state {state}")


def resting_places(pid):
    """The stack pointer of each thread that is not running."""
    lines = (Path(f"/proc/{tid}/syscall").read_text().split() for tid in thread_ids(pid))
    return [int(words[-2], 16) for words in lines if len(words) > 1]


def innermost_frames(pid, places):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return [os.pread(memory.fileno(), 256, place) for place in places]


def test_a_call_that_outlives_its_recorder_changes_no_stack(plain_cc, calltrail):
    """The recorder's death lets every thread go, so what was a frame may be anything by then."""
    stopper = plain_cc.for_the_tool(STOPS_IN_A_CALL, name="libstopper.so")
    program = server_with_idle_thread(plain_cc)
    for call in itertools.count(1):
        with running(program) as process:
            await_all(process.pid, "S")
            places = resting_places(process.pid)
            with recorder_stopped(calltrail, stopper, process.pid, call, 1) as has_stopped:
                frames = innermost_frames(process.pid, places)
            wait_until(lambda: resting_places(process.pid) == places, "the call's end")
            assert len(places) == 2 and innermost_frames(process.pid, places) == frames, call
            assert ends_well(process)
        if not has_stopped:
            break
    assert call > 6


def test_the_next_recorder_waits_for_an_order_that_is_half_carried_out(plain_cc, calltrail):
    """SIGSTOP keeps the borrowed thread there, as a busy machine might."""
    stopper = plain_cc.for_the_tool(STOPS_IN_A_CALL, name="libstopper.so")
    with running(server_with_idle_thread(plain_cc)) as process:
        with attached(process.pid):
            pass
        await_all(process.pid, "S")
        with recorder_stopped(calltrail, stopper, process.pid, call=2, step=8) as has_stopped:
            assert has_stopped
            os.kill(process.pid, signal.SIGSTOP)
        await_all(process.pid, "T")
        result = calltrail("record", "--nop", "-p", process.pid, "--duration", "1ms")
        assert result.status > 0
        assert mentions(result.stderr, "earlier recorder", "try again")
        os.kill(process.pid, signal.SIGCONT)
        await_all(process.pid, "S")
        with attached(process.pid) as trace:
            ask(process, "a")
        assert trace.counts("handle", "leaf") == [1, 1]
        assert ends_well(process)


# Has a signal arrive while a thread is being stopped, and dies instead of passing it on.
DIES_WITH_A_SIGNAL = r"""
    #include <signal.h>
    #include <sys/syscall.h>
    #include <sys/wait.h>
    #include <unistd.h>
    #include <linux/ptrace.h>
    long ptrace(int request, int tid, void *address, void *data)
    {
        if (request == PTRACE_CONT && data)
            raise(SIGKILL);
        long result = syscall(SYS_ptrace, request, tid, address, data);
        if (request == PTRACE_SEIZE && !kill(tid, SIGUSR1))
            waitid(P_PID, tid, &(siginfo_t){}, WSTOPPED | WNOWAIT | __WALL);
        return result;
    }
"""


def test_a_signal_that_the_recorder_was_passing_on_still_arrives(plain_cc, calltrail):
    killer = plain_cc.for_the_tool(DIES_WITH_A_SIGNAL, name="libkiller.so")
    with running(server(plain_cc)) as process:
        await_next_read(process)
        result = calltrail("record", "--nop", "-p", process.pid, env={"LD_PRELOAD": killer})
        assert result.status == -signal.SIGKILL
        assert process.wait(30).status == -signal.SIGUSR1
