"""Where did it crash? The program's handlers, its status and its core dump stay as they are."""

import json
import re
import shutil
import signal
from pathlib import Path

import pytest

from support.compiler import CPU
from support.process import run
from support.runtimes.libcs import LINKAGES, linked

CRASHES = r"""
    #include "hazard.h"
    #include <assert.h>
    #include <pthread.h>
    #include <signal.h>
    #include <sys/wait.h>
    int *volatile wild = (int *)0x18;
    void (*volatile nowhere)(void);
    volatile int never;
    static inline __attribute__((always_inline)) void store(void) { *wild = 1; /* store */ }
    KEEP int compare(const void *a, const void *b) { store(); return 0; }
    KEEP void sort(void) { int pair[2] = { 0 }; qsort(pair, 2, 4, compare); NO_TAIL_CALL(); }
    KEEP void *in_thread(void *unused) { sort(); return unused; }
    KEEP void check(void) { assert(never); /* check */ }
    KEEP void call_null(void) { nowhere(); NO_TAIL_CALL(); }
    KEEP int recurse(int n)
    {
        volatile char room[256]; room[0] = n; return never ? 0 : recurse(n) + room[0];
    }
    KEEP void give_up(int number)
    {
        CHECK(write(1, "handled\n", 8) == 8);
        signal(number, SIG_DFL); raise(number); NO_TAIL_CALL();
    }
    KEEP void give_up_by_abort(int number) { abort(); }
    KEEP void leave(int number) { _exit(7); }
    void handle(void (*handler)(int), size_t stack_size)
    {
        sigaltstack(&(stack_t){ .ss_sp = malloc(stack_size), .ss_size = stack_size }, NULL);
        sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = handler,
                                                .sa_flags = SA_ONSTACK | SA_NODEFER }, NULL);
    }
    int main(int count, char **words)
    {
        pthread_t thread;

        switch (words[1][0]) {
        case 'a': check(); break;
        case 'n': call_null(); break;
        case 'v': clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)wild); break;
        case 'r': recurse(1); break;
        case 't': pthread_create(&thread, NULL, in_thread, NULL), pthread_join(thread, NULL); break;
        case 'h': handle(give_up, 1 << 17); break;
        case 's': handle(give_up_by_abort, 14000); break;
        case 'l': handle(leave, 1 << 17); break;
        case 'f': if (fork()) return wait(NULL) < 0; break;
        case 'b': sigprocmask(SIG_BLOCK, &(sigset_t){ { 1 << (SIGSEGV - 1) } }, NULL); break;
        }
        sort();
        return 0;
    }
"""


def crash_of(calltrail, program, case, status, options=""):
    trace = calltrail.record_unchanged(program, case, status=status, options=options)
    crashes = json.loads(trace.view("report", "--crash", "--format=json"))["crashes"]
    return trace, crashes[0] if crashes else None


def names_in(crash):
    return " ".join(frame["name"] for frame in crash["stack"])


def line_of(program, text):
    lines = program.with_suffix(".c").read_text().splitlines()
    return 1 + next(i for i, line in enumerate(lines) if text in line)


@pytest.mark.parametrize("options", ["", "-P main", "--ring 1M"])
def test_replay_ends_with_the_fault_and_the_native_stack(cc, calltrail, options):
    program = cc(CRASHES, "-g")
    trace, crash = crash_of(calltrail, program, "plain", 128 + signal.SIGSEGV, options)
    assert re.fullmatch(r"store compare .*qsort\S* sort main .*_start", names_in(crash))
    ending = trace.view("replay").partition("crashed with SIGSEGV")[2]
    assert "nothing is mapped" in ending and "fault address: 0x18\n" in ending
    assert re.search(rf"in: +store at \S*prog.c:{line_of(program, '/* store */')}\n", ending)
    assert re.search(r"#\d+ +sort at \S*prog.c:\d+ \(prog\+0x", ending)
    assert "libmcount" not in ending


def test_a_caller_whose_call_is_among_its_first_bytes_is_in_the_stack(plain_cc, calltrail):
    program = plain_cc("""
        #include "hazard.h"
        KEEP void fail(void) { *(volatile int *)8 = 1; }
        KEEP void call(void (*function)(void)) { function(); NO_TAIL_CALL(); }
        int main(void) { call(fail); NO_TAIL_CALL(); }
    """, "-Os", "-falign-functions=16")
    _, crash = crash_of(calltrail, program, "", 128 + signal.SIGSEGV)
    assert names_in(crash).startswith("fail call main ")


# It does not use sigaction(), which a static musl program then lacks.
SIMPLE_CRASHES = r"""
    #include <assert.h>
    int *volatile wild;
    __attribute__((noinline)) void fail(int how) { assert(how != 'a'); *wild = how; }
    int main(int count, char **words) { fail(words[1][0]); return count; }
"""


@pytest.mark.parametrize("case, number", [("assert", signal.SIGABRT), ("store", signal.SIGSEGV)])
@pytest.mark.parametrize("linkage", LINKAGES)
def test_a_static_or_musl_program_has_its_stack(cc, calltrail, linkage, case, number):
    if CPU != "x86_64" and "musl" in linkage and case == "assert":
        pytest.skip("musl has no unwind tables, and only x86-64's code is followed without them")
    _, crash = crash_of(calltrail, linked(cc, linkage, SIMPLE_CRASHES, "-g"), case, 128 + number)
    assert re.fullmatch(r"(.*abort .*)?fail main \S*libc.*", names_in(crash))
    assert crash["location"]["name"] == "fail"


@pytest.mark.parametrize("case, status, stack, location, address", [
    ("assert", 128 + signal.SIGABRT, r".*abort .*check main .*", "check", None),
    ("null", 128 + signal.SIGSEGV, r"\S+ call_null main .*", "call_null", "0x0"),
    ("thread", 128 + signal.SIGSEGV, r"store compare .* sort in_thread .*", "store", "0x18"),
    ("fork", 0, r"store compare .* sort main .*", "store", "0x18"),
    ("handler", 128 + signal.SIGSEGV, r".* give_up <signal handler called> store .* main .*",
     "store", "0x18"),
    ("small stack", 128 + signal.SIGABRT,
     r".*abort give_up_by_abort <signal handler called> store .* main .*", "store", None),
])
def test_each_kind_of_crash_has_its_stack(cc, calltrail, case, status, stack, location, address):
    _, crash = crash_of(calltrail, cc(CRASHES, "-g"), case, status)
    assert re.fullmatch(stack, names_in(crash))
    assert (crash["location"]["name"], crash.get("fault_address")) == (location, address)
    assert (crash["tid"] != crash["pid"]) == (case == "thread")


@pytest.mark.parametrize("options", ["", "-P main"])
def test_an_overflow_of_the_first_threads_stack(cc, calltrail, options):
    _, crash = crash_of(calltrail, cc(CRASHES, "-g"), "recurse", 128 + signal.SIGSEGV, options)
    assert re.fullmatch(r"(recurse )+main .*", names_in(crash))
    assert max(frame.get("repeats", 0) for frame in crash["stack"]) > 1000


def test_a_fault_in_the_vdso_leads_back_to_the_program(plain_cc, calltrail):
    trace, crash = crash_of(calltrail, plain_cc(CRASHES, "-g"), "vdso", 128 + signal.SIGSEGV)
    assert re.fullmatch(r".*clock_gettime\S* main .*", names_in(crash))
    assert re.search(r"#0 .*vdso", trace.view("replay"))


def test_a_fault_that_the_program_handles_is_no_crash(plain_cc, calltrail):
    trace, crash = crash_of(calltrail, plain_cc(CRASHES, "-g"), "leave", 7)
    assert crash is None and "crashed" not in trace.view("replay")


def test_a_crash_without_a_stack_says_so(plain_cc, calltrail):
    trace, crash = crash_of(calltrail, plain_cc(CRASHES, "-g"), "blocked", 128 + signal.SIGSEGV)
    assert (crash["signal_name"], crash["stack"]) == ("SIGSEGV", [])
    assert "its native stack is not known" in trace.view("replay")


def test_the_program_sees_its_own_actions_only(cc, calltrail):
    trace = calltrail.record_unchanged(cc(r"""
        #include "hazard.h"
        #include <signal.h>
        void show(int number)
        {
            struct sigaction action = { 0 };
            sigaction(number, NULL, &action);
            if (action.sa_flags && !(action.sa_flags & 0x04000000))
                action.sa_restorer = NULL; /* without SA_RESTORER, glibc leaves it uninitialised */
            printf("%d %x %d %d\n", action.sa_handler == SIG_DFL, action.sa_flags,
                   sigismember(&action.sa_mask, SIGINT), !action.sa_restorer);
        }
        int main(void)
        {
            struct sigaction action = { .sa_handler = SIG_DFL, .sa_flags = SA_NODEFER };
            char line[256];

            for (int number = 1; number < 32; number++)
                show(number);
            sigaddset(&action.sa_mask, SIGINT);
            sigaction(SIGBUS, &action, &action);
            printf("%d\n", action.sa_handler == SIG_DFL);
            show(SIGBUS);
            printf("%d\n", signal(SIGFPE, SIG_IGN) == SIG_DFL);
            printf("%d\n", signal(SIGFPE, SIG_DFL) == SIG_IGN);
            show(SIGFPE);
            for (FILE *file = fopen("/proc/self/status", "r"); fgets(line, sizeof(line), file);)
                if (!strncmp(line, "SigCgt", 6))
                    fputs(line, stdout);
            show(SIGBUS);
            fflush(stdout);
            fopen("/dev/null", "r");
            raise(SIGFPE);
        }
    """), status=128 + signal.SIGFPE)
    assert re.search(r"sent by the process itself\n(.*\n)*#\d+ +main", trace.view("replay"))


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb reads the core dump")
@pytest.mark.parametrize("case", ["plain", "assert"])
def test_a_debugger_finds_the_same_in_the_core_dump(plain_cc, calltrail, case):
    if Path("/proc/sys/kernel/core_pattern").read_text() != "core\n":
        pytest.skip("this kernel sends core dumps elsewhere")
    program = plain_cc(CRASHES, "-g")

    def core_after(*command):
        if run("prlimit", "--core=unlimited", "true").status:
            pytest.skip("the hard limit on core dumps is too low")
        run("prlimit", "--core=unlimited", *command, program, case)
        [core] = Path().glob("core*")
        said = run("gdb", "-nx", "-batch", "-ex", "p $_siginfo.si_code", "-ex", "info symbol $pc",
                   "-ex", "p $_siginfo.si_signo", program, core).stdout
        core.unlink()
        return said.splitlines()[-3:]

    untraced = core_after()
    assert untraced[0].startswith("$1 = ") and core_after(calltrail.tool, "record") == untraced
