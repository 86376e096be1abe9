"""-E and --list-event: tracepoints and SDT probes. tests/vm has the tests of -k."""

import os
import platform
import re
import signal
from pathlib import Path

import pytest

from support import kernel
from support.kernel import events_in_calls, read_tracefs
from support.output import mentions
from support.process import is_running, wait_until
from support.programs import CHAIN, CHAIN_TREE
from support.tracer import Recording

needs_tracefs = pytest.mark.skipif(kernel.lacks_perf() or kernel.lacks_tracefs(),
                                   reason="this takes root, perf events and tracefs")

WRITES = """
    #include "hazard.h"
    KEEP void say(int length) { CHECK(write(-7, "", length) < 0); }
    KEEP void *in_thread(void *unused) { say(3); NO_TAIL_CALL(); return 0; }
    int main(int argc, char **argv)
    {
        for (int i = atoi(argv[1]); i > 0; i--)
            say(2), leaf(i);
        join_thread(start_thread(in_thread, 0));
        if (!fork())
            execl("/bin/true", "true", NULL);
        wait(0);
    }
"""


def events_named(trace, prefix):
    return [(path, text) for path, text in events_in_calls(trace) if text.startswith(prefix)]


@needs_tracefs
def test_tracepoints_show_their_fields_inside_the_right_calls(plain_cc, calltrail):
    trace = calltrail.record("-E", "syscalls:sys_(enter|exit)_write$@kernel",
                             "-E", "sched:sched_process_exec@kernel",
                             plain_cc(WRITES, "-pthread"), 3000)
    entries = events_named(trace, "syscalls:sys_enter_write")
    assert [path for path, _ in entries] == ["main;say;write"] * 3000 + ["in_thread;say;write"]
    assert re.search(r"__syscall_nr=\d+ fd=\S+ buf=0x\w+ count=2\b", entries[0][1])
    assert {(path.split(";")[-1], text.split()[-1]) for path, text in
            events_named(trace, "syscalls:sys_exit_write")} == {("write", "ret=-9)")}
    [(path, text)] = events_named(trace, "sched:sched_process_exec")
    assert path == "?;execl" and 'filename="/bin/true"' in text
    assert trace.is_whole()


@needs_tracefs
def test_one_refused_tracepoint_is_a_warning(plain_cc, calltrail):
    refused = int(read_tracefs("events/syscalls/sys_exit_write/id"))
    shim = plain_cc.library(
        kernel.REFUSE_PERF,
        f"-DREFUSED=attr->type == PERF_TYPE_TRACEPOINT && attr->config == {refused}",
        name="librefuse.so")
    trace = calltrail.record("-E", "syscalls:sys_exit_write@kernel;syscalls:sys_enter_write@kernel",
                             plain_cc(WRITES, "-pthread"), 1, env={"LD_PRELOAD": shim})
    [line] = trace.result.stderr.splitlines()
    assert mentions(line, "sys_exit_write is not recorded", "Permission denied")
    assert len(events_named(trace, "syscalls:sys_enter_write")) == 2


def record_burst(cc, calltrail, ending, env=None):
    """20,000 events on one CPU while the recorder is stopped, and then `ending`."""
    program = cc(f"""
        #include "hazard.h"
        #include <sched.h>
        int main(void)
        {{
            cpu_set_t here = {{}};
            CPU_SET(sched_getcpu(), &here);
            CHECK(sched_setaffinity(0, sizeof(here), &here) == 0);
            dprintf(1, "%d\\n", getpid());
            char text[200];
            sprintf(text, "/proc/%d/stat", getppid());
            int status = open(text, O_RDONLY);
            kill(getppid(), SIGSTOP);
            do
                usleep(20000);
            while (!memmem(text, pread(status, text, sizeof(text), 0), ") T", 3));
            for (int i = 0; i < 20000; i++)
                getpgrp();
            {ending};
        }}
    """)
    with calltrail.start("record", "-E", "raw_syscalls:sys_enter@kernel", "--kernel-buffer=64K",
                         program, env=env) as recorder:
        recorder.wait_for_output("\n")
        wait_until(lambda: not is_running(int(recorder.stdout)), "the end of the program")
        os.kill(recorder.pid, signal.SIGCONT)
        recorder.wait().checked()
    return Recording(Path("calltrail.data").resolve())


GOES_ON = "kill(getppid(), SIGCONT); for (int i = 0; i < 50; i++) usleep(10000)"


def accounted_for(recording):
    lost = int(re.search(r"(\d+) of the kernel's events are lost", recording.remarks())[1])
    return lost + len(events_named(recording, "raw_syscalls"))


@needs_tracefs
def test_what_the_kernel_drops_is_counted(plain_cc, calltrail):
    assert 20000 < accounted_for(record_burst(plain_cc, calltrail, GOES_ON)) < 21000


@needs_tracefs
@pytest.mark.skipif(int(platform.release().split(".")[0]) < 6, reason="this takes Linux 6.0")
def test_so_is_a_loss_that_no_event_follows(plain_cc, calltrail):
    assert 20000 < accounted_for(record_burst(plain_cc, calltrail, "")) < 21000


@needs_tracefs
def test_a_kernel_that_cannot_count_such_a_loss_gets_a_warning(plain_cc, calltrail):
    shim = plain_cc.library(kernel.REFUSE_PERF, "-DREFUSED=attr->read_format", "-DCAUSE=EINVAL",
                            name="librefuse.so")
    recording = record_burst(plain_cc, calltrail, "", {"LD_PRELOAD": shim})
    assert mentions(recording.remarks(), "events may be lost|at least", "--kernel-buffer")
    assert not calltrail.record(plain_cc(CHAIN), env={"LD_PRELOAD": shim}).result.stderr


PROBES = """
    #define _SDT_HAS_SEMAPHORES 1
    #include "hazard.h"
    #include <sys/sdt.h>
    #define SEMAPHORE(name) __attribute__((section(".probes"))) volatile unsigned short name
    SEMAPHORE(shop_sale_semaphore), shop_open_semaphore __attribute__((section(".probes")));
    KEEP void sell(int count, unsigned long price)
    {
        getpid();
        if (shop_sale_semaphore)
            DTRACE_PROBE4(shop, sale, count, price, -5, 1.5 * count);
    }
    KEEP void at_once(void) { DTRACE_PROBE(shop, open); getpid(); NO_TAIL_CALL(); }
"""
SELLER = PROBES + """
    int main(int argc, char **argv)
    {
        at_once();
        sell(-3, 700);
        if (!fork())
            sell(4, 8), exit(0);
        wait(0);
        puts("ready"), fflush(stdout);
        return argc > 1 ? pause() : 0;
    }
"""


@needs_tracefs
def test_probes_show_their_arguments_and_turn_their_semaphores_on(cc, calltrail):
    trace = calltrail.record_unchanged(cc(SELLER), options="-E shop:.*")
    assert events_named(trace, "shop:open")
    assert events_named(trace, "shop:sale") == [
        ("main;sell", "shop:sale (arg1=-3 arg2=700 arg3=-5 arg4=?)"),
        ("?;sell", "shop:sale (arg1=4 arg2=8 arg3=-5 arg4=?)")]
    # A probe among a function's first bytes leaves no room for the hook.
    assert trace.calls()["at_once"] or mentions(trace.result.stderr, "not traced", "at_once")


@needs_tracefs
def test_a_probe_of_a_library_loaded_later_reaches_older_threads(plain_cc, calltrail):
    library = plain_cc.library(PROBES, name="lib shop.so")
    program = plain_cc("""
        #include "hazard.h"
        void (*volatile sell)(int, long);
        KEEP void *in_thread(void *unused) { while (!sell) usleep(500); sell(1, 2); return 0; }
        int main(int argc, char **argv)
        {
            pthread_t thread = start_thread(in_thread, 0);

            sell = dlsym(dlopen(argv[1], RTLD_NOW), "sell");
            join_thread(thread);
        }
    """, "-pthread")
    assert events_named(calltrail.record("-E", "shop:sale", program, library), "shop:") == [
        ("in_thread", "shop:sale (arg1=1 arg2=2 arg3=-5 arg4=?)")]


@needs_tracefs
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_probes_are_removed_however_the_recorder_ends(plain_cc, calltrail, ending):
    with calltrail.start("record", "-E", "shop:sale", plain_cc(SELLER), "wait") as recorder:
        def is_placed():
            return f"calltrail_{recorder.pid}_" in read_tracefs("uprobe_events")

        recorder.wait_for_output("ready")
        assert is_placed()
        os.kill(recorder.pid, ending)
        wait_until(lambda: not is_placed(), "the removal of the probe")


def test_list_event_names_probes_and_tracepoints(plain_cc, calltrail):
    result = calltrail("--list-event", plain_cc(SELLER)).checked()
    assert result.stdout.startswith(
        "[SDT event] shop:sale\n[SDT event] shop:open\n[perf event] linux:schedule\n")
    assert ("[kernel event] sched:sched_switch@kernel\n" in result.stdout) != mentions(
        result.stderr, "tracefs")
    assert "ready" not in result.stdout.split() and "SDT" not in calltrail("--list-event").stdout


@needs_tracefs
@pytest.mark.parametrize("event, words", [
    ("sched:sched_swich@kernel", ["matches no tracepoint", "did you mean sched:sched_switch"]),
    ("sched:sched_switch", ["matches no SDT probe", "@kernel"]),
])
def test_an_event_that_is_not_there_gets_a_notice(plain_cc, calltrail, event, words):
    trace = calltrail.record("-E", event, plain_cc(CHAIN))
    assert mentions(trace.result.stderr, *words) and trace.tree() == CHAIN_TREE


@pytest.mark.parametrize("event", ["a:b@kernal", "@kernel", "a:(@kernel"])
def test_a_mistyped_event_is_refused_before_the_program_runs(plain_cc, calltrail, event):
    result = calltrail.record("-E", event, plain_cc(CHAIN), status=1).result
    assert mentions(result.stderr, "-E") and not result.stdout


def test_kernel_functions_are_traced_or_said_to_be_out_of_reach(plain_cc, calltrail):
    trace = calltrail.record("-k", plain_cc(CHAIN))
    if mentions(trace.result.stderr, "functions are not traced"):
        assert mentions(trace.result.stderr, "function_graph|tracefs|ftrace")
        assert trace.tree() == CHAIN_TREE
    else:
        assert len(trace.tree().splitlines()) > len(CHAIN_TREE.splitlines())
