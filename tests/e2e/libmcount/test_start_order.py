"""glibc honours -z initfirst for one library, and before 2.34 that is libpthread."""

import pytest

from support.output import mentions
from support.process import run
from support.programs import REFUSE
from support.tracer import CALLTRAIL

# Its constructor starts a thread that keeps running the library's code, and libc's.
WORKER = """
    #include "hazard.h"
    #include <sys/prctl.h>
    static volatile u64 rounds;
    KEEP u64 step(u64 x) { return x * 31 + 7; }
    KEEP void *spin(void *unused)
    {
        prctl(PR_SET_TIMERSLACK, 1);
        for (;; rounds = rounds + 1)
            usleep(step(rounds) % 20);
    }
    KEEP __attribute__((constructor)) void begin(void)
    {
        start_thread(spin, 0);
        while (!rounds)
            usleep(100);
    }
    KEEP int api(void)
    {
        for (u64 before = rounds; rounds < before + 3;)
            usleep(100);
        return 1;
    }
"""
USER = """
    int api(void), puts(const char *);
    int main(void) { puts("main"); return api() - 1; }
"""
FIRST = """
    int runs;
    __attribute__((noinline)) void first(void) { runs++; __asm__ volatile(""); }
    __attribute__((constructor)) static void one(void) { first(); }
    __attribute__((constructor)) static void two(void) { first(); }
"""
NO_INITIALISER = "int runs;"


def program_with(cc, first, *flags):
    """The library with -z initfirst is loaded last, by way of another."""
    rival = cc.library(first, "-Wl,-z,initfirst", *flags, name="libfirst.so")
    worker = cc.library(WORKER, "-Wl,--no-as-needed", "-pthread", rival, "-Wl,--as-needed",
                        name="libworker.so")
    return cc(USER, "-Wl,--no-as-needed", "-lpthread", worker)


@pytest.mark.parametrize("flags", ["", "-nostartfiles", "-Wl,-z,norelro"])
def test_constructors_are_traced_whichever_library_comes_first(cc, calltrail, flags):
    trace = calltrail.record_unchanged(program_with(cc, FIRST, *flags.split()),
                                       options="-P .@prog -P .@libfirst -P .@libworker")
    assert trace.counts("first", "begin", "spin", "api", "main") == [2, 1, 1, 1, 1]
    assert trace.result.notices == ""


def test_the_first_library_is_left_as_it_was(cc, calltrail):
    rival = cc.library(FIRST + r"""
        #include <link.h>
        #include <stdio.h>
        void show(void)
        {
            unsigned long start, end, place = (unsigned long)_DYNAMIC;
            char permissions[5];
            FILE *maps = fopen("/proc/self/maps", "r");

            for (ElfW(Dyn) *entry = _DYNAMIC; entry->d_tag; entry++)
                if (entry->d_tag == DT_INIT || entry->d_tag == DT_INIT_ARRAY)
                    printf("%lx\n", entry->d_un.d_val);
            while (fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, permissions) == 3)
                if (place >= start && place < end)
                    printf("%s %d\n", permissions, runs);
        }
    """, "-Wl,-z,initfirst,-z,relro", name="libfirst.so")
    calltrail.record_unchanged(cc("void show(void); int main(void) { show(); }", rival))


def test_with_threads_running_it_is_patched_from_outside(cc, calltrail):
    program = program_with(cc, NO_INITIALISER, "-nostartfiles")
    for _ in range(10):
        trace = calltrail.record_unchanged(program, options="-P .@.")
        assert trace.counts("begin", "api", "main") == [0, 1, 1]
        assert trace.calls()["step"] >= 2
        assert mentions(trace.result.notices, "constructors of libraries are missing",
                        "threads are missing")


def test_if_it_cannot_be_patched_from_outside_it_runs_untraced(plain_cc):
    program = program_with(plain_cc, NO_INITIALISER, "-nostartfiles")
    refuse = plain_cc(REFUSE, "-DCALL=SYS_ptrace", "-DMASK=0", name="refuse")
    result = run(refuse, CALLTRAIL, "record", "-P", ".@.", program).checked()
    assert result.stdout == "main\n"
    assert mentions(result.stderr, "not traced", "had threads")
