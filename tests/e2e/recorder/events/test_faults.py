"""The program or the recorder meets a bad end; what was recorded stays true."""

import os
import re
import signal
from pathlib import Path

import pytest

from support.cpus import IS_EMULATED
from support.output import mentions
from support.process import is_running, run, wait_until
from support.programs import LOOP, PAUSING
from support.tracer import CALLTRAIL, Recording

DEATHS = {
    "SIGSEGV": "*(volatile int *)8 = 0",
    "SIGABRT": "abort()",
    "SIGILL": '__asm__ volatile(X86("ud2") ARM("udf 0"))',
    "SIGKILL": "kill(getpid(), SIGKILL)",
}


@pytest.fixture
def recording(tmp_path):
    return Recording(tmp_path / "calltrail.data")


@pytest.fixture
def paused(plain_cc, calltrail):
    """`record` of a program that has made 1000 calls, and has 3 million more to make."""
    with calltrail.start("record", plain_cc(PAUSING), 3_000_000) as process:
        process.wait_for_output("\n")
        yield process


def program_id(process):
    return int(process.stdout.split()[1])


def open_at_the_end(recording):
    return re.findall(r"^\[\d+\] (\S+)", recording.view("replay", "-t", "1s"), re.M)


@pytest.mark.parametrize("name", DEATHS)
def test_a_crash_keeps_every_call_and_shows_the_stack(cc, calltrail, name):
    trace = calltrail.record("--no-libcall", cc(f"""
        #include "hazard.h"
        KEEP void doomed(void) {{ leaf(0); {DEATHS[name]}; NO_TAIL_CALL(); }}
        KEEP void *worker(void *calls)
        {{
            for (u64 i = 0; i < (u64)calls; i++)
                leaf(i);
            doomed();
            return NULL;
        }}
        int main(void) {{ join_thread(start_thread(worker, 100000)); }}
    """, "-O1"), status=128 + signal.Signals[name])
    assert trace.counts("leaf") == [100_001]
    assert "doomed worker" in " ".join(open_at_the_end(trace))
    assert mentions(trace.info()["exit status"], rf"{name}|\b{signal.Signals[name].value}\b")
    assert trace.is_whole()


def test_sigkill_from_outside_keeps_every_call(paused, recording):
    os.kill(program_id(paused), signal.SIGKILL)
    assert paused.wait().shell_status == 128 + signal.SIGKILL
    assert recording.counts("leaf") == [1000]
    assert open_at_the_end(recording)[-2:] == ["await_go", "main"]


def test_a_recording_can_be_read_while_it_grows_and_after_the_recorder_is_killed(paused, recording):
    wait_until(lambda: "leaf" in run(CALLTRAIL, "report").stdout, "the first calls")
    os.kill(paused.pid, signal.SIGKILL)
    Path("go").touch()
    paused.wait_for_output("done")
    assert recording.counts("leaf") == [1000]
    assert recording.is_cut_short()


def test_without_its_recorder_a_program_can_still_fork_exec_and_load(plain_cc, calltrail):
    program = plain_cc(PAUSING.replace('puts("done");', """
        join_thread(start_thread((void *)work, 1000000));
        CHECK(dlopen("libm.so.6", RTLD_NOW));
        pid_t child = fork();
        work(1000000);
        if (child == 0)
            _exit(0);
        CHECK(wait_for(child) == 0);
        execlp("echo", "echo", "done", NULL);
    """))
    with calltrail.start("record", "-P", ".", "-P", ".@libm.so", program, 10) as process:
        process.wait_for_output("ready")
        os.kill(process.pid, signal.SIGKILL)
        Path("go").touch()
        process.wait_for_output("done")


def test_a_stopped_recorder_holds_the_program_up_and_loses_nothing(paused, recording):
    os.kill(paused.pid, signal.SIGSTOP)
    Path("go").touch()
    with pytest.raises(AssertionError):
        wait_until(lambda: "done" in paused.stdout, "the end", timeout=1.5)
    os.kill(paused.pid, signal.SIGCONT)
    paused.wait().checked()
    assert recording.counts("leaf") == [3_001_000]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"])
def test_a_signal_to_both_leaves_a_whole_recording(paused, recording, name):
    paused.signal_group(signal.Signals[name])
    assert paused.wait().shell_status == 128 + signal.Signals[name]
    assert recording.counts("leaf") == [1000]
    assert recording.is_whole()


def test_sigterm_to_the_recorder_alone_reaches_the_program(paused, recording):
    os.kill(paused.pid, signal.SIGTERM)
    assert paused.wait().shell_status == 128 + signal.SIGTERM
    assert not is_running(program_id(paused))
    assert recording.is_whole()


def test_a_program_that_handles_ctrl_c_is_traced_to_its_end(plain_cc, calltrail, recording):
    program = plain_cc(PAUSING.replace("work(1000);", "signal(SIGINT, on_interrupt);").replace(
        "int main", 'KEEP void on_interrupt(int number) { creat("go", 0600); } int main'))
    with calltrail.start("record", program, 500) as process:
        process.wait_for_output("ready")
        process.signal_group(signal.SIGINT)
        process.wait().checked()
    assert recording.counts("on_interrupt", "leaf") == [1, 500]


def test_ctrl_c_ends_the_wait_for_a_daemon_and_leaves_it_running(plain_cc, calltrail, recording):
    program = plain_cc(PAUSING.replace("work(1000);", "daemon(1, 1); alarm(60); work(1000);"))
    with calltrail.start("record", program, 3_000_000) as process:
        process.wait_for_output("ready")
        wait_until(lambda: mentions(process.stderr, "wait"), "a word about the daemon")
        process.signal_group(signal.SIGINT)
        process.wait()
        Path("go").touch()
        process.wait_for_output("done")
    assert recording.counts("leaf") == [1000]


def test_a_limit_on_file_size_cuts_the_recording_and_spares_the_program(plain_cc, recording):
    program = plain_cc(LOOP)
    result = run("prlimit", "--fsize=100000:unlimited", CALLTRAIL, "record", program, 3_000_000)
    assert (result.status, result.stdout) == (0, run(program, 3_000_000).stdout)
    assert mentions(result.stderr, "too large|file size")
    assert recording.is_cut_short()


def test_64_busy_threads_lose_nothing(cc, calltrail):
    calls = 40_000 if IS_EMULATED else 150_000
    trace = calltrail.record_unchanged(cc(r"""
        #include "hazard.h"
        static pthread_barrier_t start;
        KEEP void *busy(void *seed)
        {
            u64 x = (u64)seed;
            pthread_barrier_wait(&start);
            for (int i = 0; i < CALLS; i++)
                x = leaf(x);
            return (void *)x;
        }
        int main(void)
        {
            pthread_t threads[64];
            pthread_barrier_init(&start, NULL, 64);
            for (int i = 0; i < 64; i++)
                threads[i] = start_thread(busy, i);
            for (int i = 0; i < 64; i++)
                printf("%lu\n", join_thread(threads[i]));
        }
    """, f"-DCALLS={calls}"))
    assert trace.counts("busy", "leaf") == [64, 64 * calls]
    assert trace.is_whole()


def test_a_program_that_scribbles_on_the_buffers_cannot_harm_the_recorder(plain_cc, calltrail):
    trace = calltrail.record("--no-libcall", plain_cc(r"""
        #include "hazard.h"
        int main(void)
        {
            u64 start, end;
            char permissions[5];
            FILE *maps = fopen("/proc/self/maps", "r");
            for (int i = 0; i < 1000; i++)
                leaf(i);
            while (fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, permissions) == 3)
                if (strcmp(permissions, "rw-s") == 0)
                    for (u64 at = start; at < end && at < start + (4 << 20); at += 4)
                        *(int *)at = rand();
            _exit(3);
        }
    """), status=3, timeout=30)
    assert trace.info()["exit status"].endswith("3")
