"""A sanitized program gives the reports and the status that it gives untraced."""

import re
import shutil

import pytest

from support.output import mentions
from support.process import run

needs_clang = pytest.mark.skipif(not shutil.which("clang"), reason="clang is not installed here")

FAULTS = r"""
    #include "hazard.h"
    char *volatile kept;
    int shared;
    const char *__lsan_default_suppressions(void) { return getenv("SPARE") ? "leak:outer" : ""; }
    KEEP void make(void) { kept = malloc(77); NO_TAIL_CALL(); }
    KEEP void drop(void) { free(kept); NO_TAIL_CALL(); }
    KEEP void use(void) { shared += kept[1]; }
    KEEP void overflow(int x) { shared = x + INT_MAX; }
    KEEP void outer(const char *fault)
    {
        for (int i = 0; i < 9; i++)
            make();
        if (!strcmp(fault, "freed"))
            drop(), use();
        if (!strcmp(fault, "twice"))
            drop(), drop();
        if (!strcmp(fault, "overflow"))
            overflow(1);
        kept = NULL;
        if (!strcmp(fault, "null"))
            use();
    }
    KEEP void wipe_stack(void)
    { for (volatile char room[9999], *at = room; at < room + 9999;) *at++ = 0; }
    int main(int argc, char **argv) { outer(argv[1]); wipe_stack(); return 0; }
"""
OPTIONS = {"UBSAN_OPTIONS": "print_stacktrace=1", "ASAN_OPTIONS": "symbolize=0",
           "LSAN_OPTIONS": "symbolize=0", "TSAN_OPTIONS": "symbolize=0"}


def stacks(report):
    """Each frame's number and place, which are the same from run to run."""
    return re.findall(r"(?m)^ +(#\d+) (?:0x\w+ +)?(.*)", report)


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=needs_clang)])
@pytest.mark.parametrize("sanitizer, faults", [
    ("address", ["leak", "freed", "twice", "null"]), ("leak", ["leak"]),
    ("undefined", ["overflow"]),
])
def test_the_reports_are_the_same(plain_cc, calltrail, compiler, sanitizer, faults):
    program = plain_cc(FAULTS, f"-fsanitize={sanitizer}", compiler=compiler)
    for fault in faults:
        untraced = run(program, fault, env=OPTIONS)
        trace = calltrail.record("-P", ".", program, fault, env=OPTIONS,
                                 status=untraced.shell_status)
        assert len(stacks(untraced.stderr)) >= 3, fault
        assert stacks(trace.result.stderr) == stacks(untraced.stderr), fault
        assert trace.counts("make") == [9]
        assert not mentions(trace.result.notices, "estimated")


def test_a_suppression_that_names_a_caller_holds(plain_cc, calltrail):
    program = plain_cc(FAULTS, "-g", "-fsanitize=address")
    assert run(program, "leak").status != 0
    assert calltrail.record_unchanged(program, "leak", env={"SPARE": 1}).counts("make") == [9]


@needs_clang
def test_a_sanitizer_without_symbols_sees_true_addresses_too(plain_cc, calltrail):
    program = plain_cc(FAULTS, "-fsanitize=address", "-s", "-rdynamic", compiler="clang")
    untraced = run(program, "freed", env=OPTIONS)
    trace = calltrail.record("-P", "make|outer|drop", program, "freed", env=OPTIONS, status=1)
    assert stacks(trace.result.stderr) == stacks(untraced.stderr) != []
    assert trace.counts("make") == [9]
    assert mentions(trace.result.notices, "estimated", "sanitizer")
