"""`--sample-only`, and the samples of a program that cannot be traced."""

import pytest

from support.attaching import attached, running
from support.compiler import CPU
from support.kernel import folded_samples, lacks_perf
from support.runtimes.libcs import linked
from support.output import mentions
from support.pipe_server import ask_without_waiting
from support.process import Process, run

pytestmark = pytest.mark.skipif(lacks_perf(), reason="perf events are forbidden here")

# It works for 30 ms of CPU time, however busy the machine is.
SPINNER = """
    #include "hazard.h"
    #include <string.h>
    #include <time.h>
    static char text[1 << 20];
    KEEP void spin(void) { while (clock() < CLOCKS_PER_SEC / 33) leaf(strspn(text, "ab")); }
    KEEP void outer(void) { memset(text, 'a', sizeof(text) - 1); spin(); NO_TAIL_CALL(); }
    int main(void) { outer(); }
"""

# It needs no 32-bit libc. With -DWAITS it first reads a byte from the pipe "requests".
NARROW = """
    static int call(int number, const void *first, long second, long third)
    {
        asm volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory");
        return number;
    }
    void spin(void) { for (volatile int i = 0; i < 50000000; i++); }
    void outer(void) { spin(); }
    void _start(void)
    {
    #ifdef WAITS
        char byte;
        call(14, "requests", 010600, 0);
        void *requests = (void *)call(5, "requests", 2, 0);
        call(4, (void *)1, (long)"ready", 5);
        call(3, requests, (long)&byte, 1);
    #endif
        outer();
        call(1, 0, 0, 0);
    }
"""


def narrow_program(cc, *flags):
    if CPU != "x86_64":
        pytest.skip("the 32-bit program is written for x86")
    cc(NARROW, "-m32", "-c", "-fno-pie", *flags, name="narrow.o")
    run("ld", "-m", "elf_i386", "narrow.o", "-o", "narrow").checked()
    try:
        with Process("./narrow"):
            return "./narrow"
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")


def test_each_view_shows_the_samples_by_default(plain_cc, calltrail):
    trace = calltrail.record("--sample-only", plain_cc(SPINNER))
    for view in (["report"], ["graph"], ["dump", "--format=flame-graph"]):
        result = calltrail(*view, "-d", trace.path).checked()
        assert "outer" in result.stdout and "no call" not in result.stderr
    assert "only samples" in calltrail("replay", "-d", trace.path).stderr
    result = calltrail("report", "-d", trace.path, "-F", "outer")
    assert result.status > 0 and mentions(result.stderr, "filters select by traced calls")


def test_live_prints_the_profile(plain_cc, calltrail):
    assert mentions(calltrail("--sample-only", plain_cc(SPINNER)).checked().stdout, "Samples",
                    "outer")


@pytest.mark.skipif(CPU != "x86_64", reason="elsewhere, only frame pointers lead out of musl")
@pytest.mark.parametrize("linkage", ["musl", "static_musl"])
def test_a_stack_leads_out_of_musl_which_has_no_unwind_tables(plain_cc, calltrail, linkage):
    trace = calltrail.record("--sample-only", linked(plain_cc, linkage, SPINNER, "-O2"))
    stacks = [stack for stack in folded_samples(trace) if "strspn" in stack]
    assert stacks and all("outer;spin;strspn" in stack for stack in stacks)


def test_a_32_bit_program_is_sampled_by_name(plain_cc, calltrail):
    program = narrow_program(plain_cc)
    refusal = calltrail("record", program)
    assert refusal.status > 0 and mentions(refusal.stderr, "32-bit.*--sample-only")
    trace = calltrail.record("--sample", "-F", "outer", program)
    assert mentions(trace.result.stderr, "only samples.*32-bit")
    assert "_start;outer;spin" in folded_samples(trace)


def test_a_running_32_bit_program_is_sampled_by_name(plain_cc):
    with running(narrow_program(plain_cc, "-DWAITS")) as process:
        with attached(process.pid, "--sample", until_exit=True) as trace:
            ask_without_waiting("g")
    assert "_start;outer;spin" in folded_samples(trace)
