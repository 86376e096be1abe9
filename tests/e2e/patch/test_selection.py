"""-P and -U choose the functions to patch."""

import pytest

from support.output import mentions, tree
from support.programs import SHAPE_LIBRARY, SHAPE_USER

KITCHEN = """
    #include "hazard.h"
    KEEP int chop(int x) { return x * 1001; }
    KEEP int chop_finely(int x) { return x * 1003; }
    KEEP int stir(int x) { return x * 1005; }
    KEEP int cook(int x) { return chop(x) + chop_finely(x) + stir(x); }
    int main(void) { return cook(0); }
"""
WRITTEN = {"main", "cook", "chop", "chop_finely", "stir"}


@pytest.mark.parametrize("options, traced", [
    ("-P chop", "chop"),
    ("-P chop -P stir", "chop stir"),
    ("-P chop;stir", "chop stir"),
    ("--patch=^chop", "chop chop_finely"),
    ("-P fine.y", "chop_finely"),
    ("-P ^(cook|stir)$", "cook stir"),
    ("--match glob -P c*", "cook chop chop_finely"),
    ("-P c[ho]o? --match glob", "cook chop"),
    ("-P . -U chop", "main cook chop_finely stir"),
    ("-P . --unpatch ^c", "main stir"),
    ("-P . -U ^c -P chop", "main stir chop"),
    ("-U chop -P .", "main cook chop chop_finely stir"),
    ("-U chop", "main cook chop_finely stir"),
    ("-P stir@prog", "stir"),
])
def test_patterns_choose_functions_and_the_last_match_decides(cc, calltrail, options, traced):
    calls = calltrail.record_unchanged(cc(KITCHEN), options=options).calls()
    assert {name: calls[name] for name in WRITTEN if calls[name]} == dict.fromkeys(
        traced.split(), 1)


def test_a_cxx_function_is_chosen_by_its_demangled_or_mangled_name(cc, calltrail):
    program = cc("""
        namespace cook {
        __attribute__((noinline, weak)) int chop(int x) { return x * 1001; }
        __attribute__((noinline, weak)) int stir(int x) { return x * 1003; }
        }
        int main() { return cook::chop(0) + cook::stir(0); }
    """, cxx=True)
    for pattern in ("cook::chop", "^cook::c", "_ZN4cook4chopEi"):
        assert calltrail.record("-P", pattern, program).counts("cook::chop", "cook::stir") == [1, 0]


def test_a_function_is_chosen_by_any_of_its_names(cc, calltrail):
    program = cc(KITCHEN + 'int whisk(int) __attribute__((alias("stir")));')
    for name in ("stir", "whisk"):
        assert sum(calltrail.record("-P", name, program).counts("stir", "whisk")) == 1


@pytest.mark.parametrize("options, expected", [
    ("-P .", "main"),
    ("-P .@libshape", "shape_area\n  shape_side\n  shape_side"),
    ("-P shape_side@libshape.so", "shape_side\nshape_side"),
    ("-P . -P .@libsha -U shape_side@libshape", "main\n  shape_area"),
])
def test_a_module_is_named_by_the_start_of_its_file_name(cc, calltrail, options, expected):
    program = cc(SHAPE_USER, cc.library(SHAPE_LIBRARY, name="libshape.so"))
    trace = calltrail.record_unchanged(program, options=f"--no-libcall {options}")
    lines = trace.tree(root=None).splitlines()
    assert "\n".join(line for line in lines if "main" in line or "shape" in line) == tree(expected)


def test_a_pattern_that_matches_nothing_suggests_near_names(plain_cc, calltrail):
    trace = calltrail.record("-P", "chop_finly", "-P", "stir", plain_cc(KITCHEN))
    assert mentions(trace.result.stderr, "chop_finly", "chop_finely")
    assert not mentions(trace.result.stderr, "stir")
    assert trace.result.stdout == ""
    assert trace.counts("stir") == [1]


def test_a_module_that_was_never_loaded_is_named(plain_cc, calltrail):
    assert "libnowhere" in calltrail.record("-P", ".@libnowhere", plain_cc(KITCHEN)).result.stderr


def test_a_broken_pattern_is_refused_before_the_program_runs(plain_cc, calltrail):
    result = calltrail("record", "-P", "ch(op", plain_cc('int main() { __builtin_puts("ran"); }'))
    assert result.status > 0
    assert "ch(op" in result.stderr
    assert result.stdout == ""
