"""Context switches and task names, which are recorded by default."""

import os

import pytest

from support import kernel
from support.kernel import events_in_calls
from support.output import mentions
from support.process import run
from support.programs import CHAIN, CHAIN_TREE
from support.tracer import Recording

pytestmark = pytest.mark.skipif(kernel.lacks_perf(), reason="perf_event_open is refused here")

NAPS = """
    #include "hazard.h"
    #include <sys/prctl.h>
    KEEP void busy(void) { for (volatile int i = 0; i < 20; i++); }
    KEEP void nap(long us) { usleep(us); NO_TAIL_CALL(); }
    KEEP void *rounds(void *count)
    {
        for (long i = 0; i < (long)count; i++)
            busy(), nap(20), busy();
        return 0;
    }
"""
BLOCKED, PREEMPTED = "linux:schedule", "linux:schedule (pre-empted)"


def places(trace, event, *options):
    return [path for path, text in events_in_calls(trace, *options) if text == event]


@pytest.mark.parametrize("clock", ["mono", "mono_raw", "boot", "realtime"])
def test_every_sleep_lands_inside_the_call_that_slept(plain_cc, calltrail, clock):
    program = plain_cc(NAPS + "int main(void) { rounds((void *)1000); }")
    blocked = places(calltrail.record(f"--clock={clock}", program), BLOCKED)
    # A short sleep may be over before it begins, and a page fault may block anywhere.
    assert blocked.count("main;rounds;nap;usleep") > max(len(blocked) - 3, 500)


def test_threads_children_and_new_programs_have_their_own_switches(cc, calltrail):
    program = cc(NAPS + """
        KEEP void *in_thread(void *unused) { nap(2000); NO_TAIL_CALL(); return 0; }
        int main(int argc, char **argv)
        {
            if (argc > 1)
                return in_thread(0), 0;
            join_thread(start_thread(in_thread, 0));
            if (!fork())
                nap(2000), execl(argv[0], argv[0], "again", NULL);
            wait(0);
        }
    """, "-pthread")
    assert {"in_thread;nap;usleep", "?;nap;usleep", "main;in_thread;nap;usleep",
            "main;wait"} <= set(places(calltrail.record(program), BLOCKED))


def test_being_pushed_off_the_cpu_is_told_from_blocking(plain_cc, calltrail):
    program = plain_cc("""
        #include "hazard.h"
        volatile int turn;
        KEEP void *spin(void *me)
        {
            for (int i = 0; i < 3; i++, turn = !me)
                while (turn != !!me);
            return 0;
        }
        int main(void) { pthread_t other = start_thread(spin, 1); spin(0); join_thread(other); }
    """, "-pthread")
    cpu = max(os.sched_getaffinity(0))
    trace = calltrail.record("taskset", "-c", cpu, program)
    assert places(trace, PREEMPTED).count("main;spin") >= 2
    assert "main;spin" not in places(trace, BLOCKED) + places(trace, PREEMPTED,
                                                              "--no-sched-preempt")
    assert trace.rows("-f", "cpu-list")["spin"]["cpu_list"] == str(cpu)


@pytest.mark.timing
def test_a_function_has_its_time_on_and_off_the_cpu(plain_cc, calltrail):
    trace = calltrail.record(plain_cc(NAPS + "int main(void) { nap(30000); nap(20000); }"))
    rows = trace.rows("-f", "total,on-cpu,off-cpu", "-s", "off-cpu")
    for name in ("main", "nap", "usleep"):
        assert rows[name]["off_cpu_ns"] > 45e6 > rows[name]["on_cpu_ns"] > 0
        assert rows[name]["off_cpu_ns"] + rows[name]["on_cpu_ns"] == rows[name]["total_ns"]


RENAMES = NAPS + """
    int main(void) { prctl(PR_SET_NAME, "new\\033name"); nap(2000); exit(0); }
"""


@pytest.mark.parametrize("options, has_switches, has_names", [
    ("", True, True), ("--no-sched", False, True), ("--no-event", False, False),
    ("--no-event -E linux:schedule", True, False), ("--no-event -E linux:task-name", False, True),
])
def test_the_options_choose_among_the_default_events(
    plain_cc, calltrail, options, has_switches, has_names
):
    events = list(events_in_calls(calltrail.record(*options.split(), plain_cc(RENAMES))))
    assert (("main;nap;usleep", BLOCKED) in events) == has_switches
    assert (("main;prctl", r'linux:task-name (comm="new\x1bname")') in events) == has_names
    assert (("main;exit", "linux:task-exit") in events) == has_names


def test_an_unprivileged_user_gets_switches_or_the_setting_that_forbids_them(
    plain_cc, public_folder
):
    program = plain_cc(NAPS + "int main(void) { nap(2000); }", name=public_folder / "prog")
    result = run(*kernel.AS_NOBODY * (os.geteuid() == 0), public_folder / "calltrail", "record",
                 "-d", public_folder / "data", program).checked()
    if kernel.paranoia() > 2:
        assert mentions(result.stderr, "context switches", "perf_event_paranoid")
    else:
        assert "main;nap;usleep" in places(Recording(public_folder / "data"), BLOCKED)


def test_without_perf_events_one_line_says_so_and_the_calls_are_whole(plain_cc, calltrail):
    refusal = plain_cc.library(kernel.REFUSE_PERF, "-DREFUSED=1", name="librefuse.so")
    trace = calltrail.record(plain_cc(CHAIN), env={"LD_PRELOAD": refusal})
    [line] = trace.result.stderr.splitlines()
    assert mentions(line, "context switches", "perf_event_paranoid", "--no-event")
    assert trace.tree() == CHAIN_TREE
    assert calltrail.record("--no-event", "./prog", env={"LD_PRELOAD": refusal}).result.stderr == ""
