"""record --sample, and the views of what it finds."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import kernel
from support.compiler import CPU, Compiler
from support.kernel import events_in_calls, folded_samples, samples_in
from support.output import mentions
from support.process import Process, run
from support.programs import CHAIN
from support.terminal import Terminal
from support.tracer import CALLTRAIL, Recording, Tracer

pytestmark = [pytest.mark.timing,
              pytest.mark.skipif(kernel.lacks_perf(), reason="perf_event_open is refused here")]
needs_kernel = pytest.mark.skipif(kernel.lacks_kernel_samples(),
                                  reason="the kernel may not be sampled here")

# Work is measured in CPU time, so that a busy machine gives as many samples.
FOR_MS = """
    #include "hazard.h"
    #define FOR_MS(ms) for (clock_t end = clock() + (ms) * 1000; clock() < end;)
    #define BURN(ms) FOR_MS(ms) for (volatile int i = 0; i < 300000; i++)
"""
SPINNER = FOR_MS + """
    static __attribute__((noinline)) void inner(void) { BURN(60); }
    void spin(void) { inner(); NO_TAIL_CALL(); }
"""
THREE_WAYS = FOR_MS + """
    void spin(void);
    char buffer[1 << 20];
    KEEP void compute(void) { spin(); NO_TAIL_CALL(); }
    KEEP void copy(int fd) { FOR_MS(60) CHECK(read(fd, buffer, sizeof(buffer)) > 0); }
    KEEP void rest(void) { usleep(30000); NO_TAIL_CALL(); }
    int main(void) { compute(); copy(open("/dev/zero", O_RDONLY)); rest(); }
"""


def build_three_ways(folder):
    cc = Compiler(folder, "ubuntu")
    return cc(THREE_WAYS, cc.library(SPINNER, "-s", "-fomit-frame-pointer", name="libspin.so"))


@pytest.fixture(scope="module")
def three_ways(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three_ways")
    Tracer()("record", "-d", folder / "data", "--sample", build_three_ways(folder)).checked()
    (folder / "libspin.so").unlink()
    return Recording(folder / "data")


IN_LIBRARY = r"^main;compute;spin;libspin\.so\+0x[0-9a-f]+$"


@needs_kernel
def test_spinning_reading_and_sleeping_each_show_under_their_call(three_ways):
    stacks = folded_samples(three_ways)
    assert 40 <= samples_in(stacks, IN_LIBRARY) <= 80
    # On aarch64 read_zero's callee has no frame, so the kernel's own unwinder passes over it.
    filling = {"x86_64": "read_zero", "aarch64": "(read_zero|__arch_clear_user)"}[CPU]
    assert 40 <= samples_in(stacks, rf"^main;copy;read;[^;]*_\[k\];.*{filling}_\[k\]") <= 80
    assert samples_in(stacks, "^main;rest") < 5
    assert ("main;rest;usleep", "linux:schedule") in events_in_calls(three_ways)


def test_the_report_ranks_sampled_functions_with_their_modules(three_ways):
    rows = three_ways.rows("--samples")
    [inner] = [row for name, row in rows.items() if name.startswith("libspin.so+")]
    assert inner in list(rows.values())[:2] and inner["module"] == "libspin.so"
    assert inner["self_ns"] == inner["samples"] * 1000000
    assert rows["compute"]["total_ns"] >= inner["total_ns"] > rows["compute"]["self_ns"]
    assert sum(row["self_share"] for row in rows.values()) == pytest.approx(100, abs=1)
    assert next(iter(three_ways.rows("--samples", "-s", "total"))) == "main"


def test_filters_choose_among_samples_and_other_views_leave_them_out(three_ways):
    assert all(stack.startswith("compute") for stack in folded_samples(three_ways, "-F", "compute"))
    assert not samples_in(folded_samples(three_ways, "-N", "compute"), "libspin")
    assert samples_in(folded_samples(three_ways, "-D", "1"), IN_LIBRARY) >= 40
    assert "libspin.so+" in three_ways.view("graph", "--samples")
    for view in ("replay", "report", "graph"):
        assert not mentions(three_ways.view(view), "sample|libspin")


def test_the_browser_shows_the_samples_too(three_ways):
    with Terminal(CALLTRAIL, "tui", "-d", three_ways.path, "--samples", "--report") as terminal:
        terminal.wait_for(r"libspin\.so\+0x")


def test_with_nothing_patched_it_is_a_plain_profiler(tmp_path, calltrail):
    trace = calltrail.record("--sample=2000", "-U", ".", "--no-libcall", build_three_ways(tmp_path))
    assert not trace.calls()
    assert 80 <= samples_in(folded_samples(trace), r"^_start;.*;main;compute;spin;libspin") <= 160


def test_a_running_process_is_sampled_in_its_old_and_new_threads(plain_cc, calltrail):
    program = plain_cc(FOR_MS + """
        KEEP void *young(void *unused) { BURN(5); return 0; }
        KEEP void *old(void *unused) { for (;;) BURN(5); }
        int main(void)
        {
            start_thread(old, 0);
            puts("ready"), fflush(stdout);
            for (;;)
                join_thread(start_thread(young, 0));
        }
    """, "-pthread")
    with Process(program) as process:
        process.wait_for_output("ready")
        trace = calltrail.record("-p", process.pid, "--duration", "300ms", "--sample")
    stacks = folded_samples(trace)
    assert samples_in(stacks, "(^|;)old$") > 10 and samples_in(stacks, "^young$") > 10


NESTED = FOR_MS + """
    KEEP int compare(const void *a, const void *b) { BURN(15); return 0; }
    KEEP void handler(int number) { BURN(30); }
    KEEP void *in_thread(void *unused) { BURN(30); return 0; }
    KEEP void in_child(void) { BURN(30); }
    KEEP void deep(int levels)
    {
        volatile char room[4096] = {};

        if (levels)
            deep(levels - 1);
        else
            BURN(30);
        room[0]++;
    }
    int main(void)
    {
        int numbers[3] = {};

        qsort(numbers, 3, sizeof(int), compare);
        signal(SIGUSR1, handler);
        raise(SIGUSR1);
        join_thread(start_thread(in_thread, 0));
        if (!fork())
            in_child(), exit(0);
        wait(0);
        deep(20);
    }
"""


@pytest.mark.parametrize("options", ["", "-U . --no-libcall"], ids=["traced", "untraced"])
def test_stacks_are_followed_through_slots_handlers_threads_and_children(cc, calltrail, options):
    trace = calltrail.record("--sample", *options.split(), cc(NESTED, "-pthread"))
    stacks = folded_samples(trace)
    for pattern in (r"main;(qsort|qsort_r);(.*;)?compare$", r"main;raise;.*;handler$",
                    r"in_thread$", r"main;in_child$",
                    r"(^|;)deep$" if options else r"^main(;deep){21}$"):
        assert samples_in(stacks, pattern) >= 15, (pattern, stacks)
    # libc's frames between two traced calls lie beyond a slot.
    assert samples_in(stacks, r"qsort.*;(msort|qsort_r|libc\.so)[^;]*;compare$") >= 15


def test_the_tracers_own_time_is_shown_as_such(plain_cc, calltrail):
    program = plain_cc(FOR_MS + "int main(void) { FOR_MS(80) for (int i = 0; i < 9999; i++) "
                                "leaf(i); }")
    stacks = folded_samples(calltrail.record("--sample", program))
    assert samples_in(stacks, r"^main;(leaf;)?\[calltrail\]") > 30
    assert not samples_in(stacks, r"^main.*(\[unknown\](?!_)|;main|leaf;leaf)")


def test_generated_code_is_named_and_its_name_is_kept(calltrail):
    script = """
        function busyLoop(n) { let s = 0; for (let i = 0; i < n; i++) s += i % 7; return s; }
        for (let i = 0; i < 1000; i++) busyLoop(1e5);
        console.log(process.pid);
    """
    trace = calltrail.record("--sample", "-U", ".", "--no-libcall", "node", "--perf-basic-prof",
                             "-e", script)
    Path(f"/tmp/perf-{int(trace.result.stdout)}.map").unlink()
    name, row = next(iter(trace.rows("--samples").items()))
    assert "busyLoop" in name and row["module"] == "jit"


@pytest.mark.skipif(not shutil.which("perf") or run("perf", "version").status,
                    reason="perf is not installed for this kernel")
def test_the_top_functions_agree_with_perf_report(plain_cc, calltrail):
    program = plain_cc(FOR_MS + """
        KEEP void most(void) { BURN(180); }
        KEEP void some(void) { BURN(90); }
        KEEP void least(void) { BURN(30); }
        int main(void) { most(), some(), least(); }
    """)
    run("perf", "record", "-N", "-e", "cpu-clock", "-c", "1000000", program).checked()
    report = run("perf", "report", "--stdio", "--sort=symbol").checked().stdout
    theirs = re.findall(r"^ +([\d.]+)% +\[.\] (\S+)", report, re.M)[:3]
    ours = list(calltrail.record("--sample", program).rows("--samples").items())[:3]
    assert [name for name, _ in ours] == [name for _, name in theirs]
    for (_, row), (share, _) in zip(ours, theirs):
        assert row["self_share"] == pytest.approx(float(share), abs=5)


@pytest.mark.skipif(kernel.paranoia() != 2, reason="kernel.perf_event_paranoid is not 2")
def test_an_unprivileged_user_gets_user_stacks_and_a_line_for_each_refusal(public_folder):
    result = run(*kernel.AS_NOBODY * (os.geteuid() == 0), public_folder / "calltrail", "record",
                 "-d", public_folder / "data", "--sample", "-k", "-E", "sched:sched_switch@kernel",
                 build_three_ways(public_folder)).checked()
    tracefs, samples = result.stderr.splitlines()
    assert mentions(tracefs, "-E and -k", "tracefs")
    assert mentions(samples, "kernel is not sampled", "perf_event_paranoid is 2")
    recording = Recording(public_folder / "data")
    assert samples_in(folded_samples(recording), IN_LIBRARY) >= 40
    assert mentions(recording.remarks(), "kernel is not sampled")


@pytest.mark.parametrize("words, complaint", [
    ("report --samples", "record --sample"),
    ("report --samples --task", "--task"),
    ("replay --kernel-only", "record -k"),
    ("record --sample=0 ./prog", "sample"),
    ("record --sample=1000000 ./prog", "100000"),
    ("record -K 51 ./prog", "50"),
    ("record --kernel-buffer=2G ./prog", "1G"),
])
def test_a_mistake_is_refused(plain_cc, calltrail, words, complaint):
    calltrail("record", plain_cc(CHAIN)).checked()
    result = calltrail(*words.split())
    assert result.status == 1 and mentions(result.stderr, complaint)
