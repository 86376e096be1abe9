"""`patches` says what cannot be patched, and `record` and `info` agree with it."""

import os

import pytest

from support.compiler import CPU
from support.output import mentions, parse_patchable
from support.programs import CHAIN, CHAIN_TREE, SHAPE_LIBRARY
from support.tracer import WORKLOADS

# One byte, with another function on either side, leaves no room for any jump, and a call through
# a pointer cannot be redirected. On aarch64 a jump always fits, but this function would read it.
CRAMPED = """
    #include "hazard.h"
    void before(void), cramped(void), after(void);
    X86(ASM(FUNC(before, "mov $1001, %eax; ret") PACKED(cramped, "ret")
            PACKED(after, "mov $1003, %eax; ret")));
    ARM(ASM(FUNC(before, "ret") PACKED(cramped, "ldr w0, .; ret") PACKED(after, "ret")));
    void (*volatile pointer)(void) = cramped;
    int main(void) { before(); pointer(); after(); puts("ran"); }
"""
WHY_CRAMPED = {"x86_64": "short|small|room", "aarch64": "cannot be moved"}[CPU]


def reasons(result):
    return dict(line.strip().split(": ", 1) for line in result.checked().stdout.splitlines()[:-1])


def test_each_function_left_out_is_listed_with_its_reason(cc, calltrail):
    result = calltrail("patches", cc(CRAMPED))
    patchable, functions = parse_patchable(result.stdout)
    assert mentions(reasons(result)["cramped"], WHY_CRAMPED)
    assert not {"main", "before", "after"} & set(reasons(result))
    assert functions - patchable == len(reasons(result))
    assert "ran" not in result.stdout.split()
    assert not os.path.exists("calltrail.data")


@pytest.mark.parametrize("options, summary", [
    ("-P main", (1, 1)),
    ("-P ^(main|cramped|after)$", (2, 3)),
    ("-P ^(main|cramped|after)$ -U cramped", (2, 2)),
])
def test_patterns_narrow_the_list(cc, calltrail, options, summary):
    result = calltrail("patches", *options.split(), cc(CRAMPED)).checked()
    assert parse_patchable(result.stdout) == summary


def test_a_library_is_examined_like_a_program(cc, calltrail):
    library = cc.library(SHAPE_LIBRARY, name="libshape.so")
    assert parse_patchable(calltrail("patches", "-P", "^shape", library).stdout) == (2, 2)


def test_record_says_in_one_line_that_it_left_a_function_out(cc, calltrail):
    trace = calltrail.record_unchanged(cc(CRAMPED), options="-P .")
    assert len(trace.result.notices.splitlines()) == 1
    assert mentions(trace.result.stderr, r"\b1\b|cramped", "function|cramped")
    assert "cramped" in trace.view("info")
    assert trace.counts("before", "cramped", "after") == [1, 0, 1]


def test_a_function_that_was_not_selected_is_not_reported(cc, calltrail):
    trace = calltrail.record("-P", "main", cc(CRAMPED))
    assert trace.result.notices == ""
    assert "cramped" not in trace.view("info")


def test_nearly_all_of_sqlite_can_be_patched(cc, calltrail):
    program = cc(WORKLOADS / "sql.c", "-l:libsqlite3.a", "-lm")
    patchable, functions = parse_patchable(calltrail("patches", program).checked().stdout)
    assert functions > 1000
    assert patchable >= 0.995 * functions


def test_patching_leaves_the_file_as_it_was(cc, calltrail):
    program = cc(CHAIN)
    before = program.read_bytes()
    assert calltrail.record(program).tree() == CHAIN_TREE
    assert program.read_bytes() == before
