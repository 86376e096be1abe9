"""--count gives exact counts, with no events and no clock."""

import json
from pathlib import Path

import pytest

from support.attaching import attached, code_of, running
from support.output import mentions, parse_report, without_marks
from support.pipe_server import ask, ends_well, server
from support.programs import CHAIN, LOOP, SHAPE_LIBRARY
from support.wanderer import FEATURES, TELL_CELLS, WANDERER, cells_read

# Calls leaf 1000 times, does what is filled in, and calls it 1000 times more.
AROUND = r"""
    #include "hazard.h"
    #include <spawn.h>
    #include <sys/time.h>
    static volatile long ticks;
    KEEP void *work(void *calls) { for (long i = 0; i < (long)calls; i++) leaf(i); return NULL; }
    KEEP void on_signal(int number) { work((void *)10); ticks++; }
    int main(int argc, char **argv)
    {
        char *again[] = { argv[0], "again", NULL };
        pthread_t threads[8];
        pid_t child;
        work((void *)1000);
        if (argc > 1)
            return 0;
        MIDDLE;
        work((void *)1000);
    }
"""
HAPPENINGS = {
    "threads": ("for (int i = 0; i < 8; i++) threads[i] = start_thread(work, 200000);"
                "for (int i = 0; i < 8; i++) join_thread(threads[i])", 1_602_000, 0),
    "short_lived_threads": ("for (int i = 0; i < 2000; i++) join_thread(start_thread(work, 3))",
                            8000, 0),
    "signal": ("signal(SIGUSR1, on_signal); raise(SIGUSR1)", 2010, 0),
    "fork": ("if ((child = fork())) wait_for(child)", 3000, 0),
    "vfork": ("if (!(child = vfork())) work((void *)7), _exit(0); wait_for(child)", 2007, 0),
    "vfork_exec": ("if (!(child = vfork())) execv(*again, again); wait_for(child)", 3000, 0),
    "posix_spawn": ("posix_spawn(&child, *again, 0, 0, again, environ); wait_for(child)", 3000, 0),
    "exec": ("execv(*again, again)", 2000, 0),
    "failed_exec": ('execv("/nothing", again)', 2000, 0),
    "_exit": ("_exit(3)", 1000, 3),
    "SIGSEGV": ("*(volatile int *)0 = 0", 1000, 139),
    "SIGKILL": ("raise(SIGKILL)", 1000, 137),
}


def counted(trace, *options):
    return without_marks(trace.calls(*options))


@pytest.mark.parametrize("happening", HAPPENINGS)
def test_counts_are_exact(plain_cc, calltrail, happening):
    middle, calls, status = HAPPENINGS[happening]
    trace = calltrail.record("--count", plain_cc(AROUND.replace("MIDDLE", middle)), status=status)
    assert counted(trace)["leaf"] == calls
    assert trace.is_whole()


def test_a_handler_that_interrupts_a_count_loses_none(plain_cc, calltrail):
    trace = calltrail.record("--count", plain_cc(AROUND.replace("MIDDLE", r"""
        long rounds = 0;
        signal(SIGALRM, on_signal);
        setitimer(ITIMER_REAL, &(struct itimerval){ { 0, TICK(50) }, { 0, TICK(50) } }, NULL);
        for (; ticks < 500; rounds++)
            work((void *)100);
        signal(SIGALRM, SIG_IGN);
        printf("%ld", 2000 + 100 * rounds + 10 * ticks)"""), "-O2"))
    assert counted(trace)["leaf"] == int(trace.result.stdout)


def test_counted_calls_do_not_reach_the_recorder(cc, calltrail):
    trace = calltrail.record("--count", *TELL_CELLS, cc(LOOP), 100_000)
    assert counted(trace)["leaf"] == 100_000
    assert cells_read(trace) < 100


def test_a_library_that_is_loaded_twice_is_counted_both_times(plain_cc, calltrail):
    library = plain_cc.library(SHAPE_LIBRARY, name="libshape.so")
    trace = calltrail.record("--count", "-P", ".", "-P", ".@libshape", plain_cc(AROUND.replace(
        "MIDDLE", f"""
        for (int i = 0; i < 2; i++) {{
            void *library = dlopen("{library}", RTLD_NOW);
            ((int (*)(int))dlsym(library, "shape_area"))(1);
            dlclose(library);
        }}""")))
    calls = counted(trace)
    assert (calls["shape_side"], calls["dlopen"], calls["dlclose"]) == (4, 2, 2)


def test_functions_beyond_the_first_page_of_counters(plain_cc, calltrail):
    count = 8300
    program = plain_cc(rf"""
        #include "hazard.h"
        __asm__(".altmacro\n.macro one n\n.text\n.p2align 4\n.type f\\n, @function\nf\\n:\n"
                ".cfi_startproc\n.rept 8\nnop\n.endr\nret\n.cfi_endproc\n.size f\\n, . - f\\n\n"
                ".data\n.quad f\\n\n.endm\n.data\n.p2align 3\nall:\n.set i, 0\n"
                ".rept {count}\none %i\n.set i, i + 1\n.endr\n.noaltmacro\n.text");
        extern void (*all[])(void) __attribute__((visibility("hidden")));
        int main(void)
        {{
            for (int i = 0; i < {count}; i++)
                for (int j = 0; j <= i % 7; j++)
                    all[i]();
        }}
    """)
    calls = counted(calltrail.record("--count", program))
    assert [calls[f"f{i}"] for i in range(count)] == [i % 7 + 1 for i in range(count)]


@pytest.mark.parametrize("options", ["", "-F f1", "-N f2 -D 4", "-Z 30", "-C f4", "--no-libcall",
                                     "-F f1@if:arg1>1", "-T f1@trace_off -T f2@trace_on"])
def test_counts_are_those_of_a_full_recording(plain_cc, calltrail, options):
    # Without a clock, a switch has no exact place among the calls of other threads.
    features = [name for name in FEATURES
                if name not in ("thread", "fork", "vfork") or "trace_on" not in options]
    command = [*options.split(), plain_cc(WANDERER, "-O2", cxx=True), 3,
               sum(1 << FEATURES.index(name) for name in features)]
    expected = calltrail.record("--no-event", *command).calls()
    assert expected and counted(calltrail.record("--count", *command)) == expected


def test_cull_keeps_the_counts_of_a_full_recording(plain_cc, calltrail):
    program = plain_cc(AROUND.replace("MIDDLE", HAPPENINGS["threads"][0] + "; fork(); wait(NULL)"))
    assert counted(calltrail.record("--cull", program)) == calltrail.record(program).calls()


def test_an_attached_process_takes_one_mode_after_another(plain_cc):
    modes = ["--count", "-N handle", "--count", "-P .", "-t 100s", "--cull", "-D 3", "--count",
             "--overhead=none", "-F leaf", "--count -F leaf"]
    found = []
    with running(server(plain_cc)) as process:
        original = code_of(process.pid)
        for options in modes:
            with attached(process.pid, *options.split()) as trace:
                ask(process, "abc")
            ask(process, "x")
            found.append(counted(trace)["leaf"])
            assert code_of(process.pid, original) == original
        assert ends_well(process)
    assert found == [3, 0, 3, 3, 0, 3, 0, 3, 3, 3, 3]


def test_live_prints_a_report(plain_cc, calltrail):
    output = calltrail("--count", plain_cc(LOOP), 1234).checked().stdout
    assert without_marks(parse_report(output))["leaf"] == 1234
    assert not Path("calltrail.data").exists()


def test_diff_compares_counts(plain_cc, calltrail):
    before, after = (calltrail.record("--count", plain_cc(LOOP), calls) for calls in (100, 350))
    assert mentions(before.view("report", "--diff", after.path), r"\+250 +leaf")
    assert json.loads(before.view("report", "--diff", after.path, "--format=json"))


@pytest.mark.parametrize("option", ["-t 1us", "--cull", "--clock boot", "--sample", "-A a@arg1",
                                    "-R a@retval", "-a", "--ring 1M", "-T a@time=1us",
                                    "-T a@read=page-fault", "-T a@arg1"])
def test_what_needs_more_than_counts_is_refused(plain_cc, calltrail, option):
    result = calltrail("record", "--count", *option.split(), plain_cc(CHAIN))
    assert (result.status, result.stdout) == (1, "")
    assert "--count" in result.stderr


@pytest.mark.parametrize("value", ["0", "-5", "", "%", "20%%", "1e3", "nan", "0x10", "1.2.3", " 5"])
def test_a_bad_overhead_is_refused(calltrail, value):
    result = calltrail("record", f"--overhead={value}", "true")
    assert result.status and mentions(result.stderr, "overhead", "percentage")
