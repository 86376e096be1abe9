"""Programs that the compiler prepared for tracing."""

import os
import re

import pytest

from support.output import tree
from support.process import run
from support.programs import CHAIN, CHAIN_TREE, SHAPE_LIBRARY, SHAPE_USER, LOOP

# These call a hook from every function.
CALLING = ["gcc -pg", "gcc -pg -mfentry", "gcc -pg -fno-pie -no-pie", "gcc -finstrument-functions",
           "gcc -pg -mfentry -mrecord-mcount -fno-pie -no-pie", "clang -pg", "clang -pg -mfentry",
           "clang -finstrument-functions"]
# These only leave room for a patch.
PADDING = ["gcc -pg -mfentry -mnop-mcount -fno-pie -no-pie",
           "gcc -pg -mnop-mcount -fno-pie -no-pie",
           "gcc -fpatchable-function-entry=5", "gcc -fpatchable-function-entry=7,2",
           "gcc -fpatchable-function-entry=2", "clang -fpatchable-function-entry=5",
           "clang -fxray-instrument -fxray-instruction-threshold=1"]


def build(cc, source, how, *more):
    compiler, *flags = how.split()
    return cc(source, *flags, *more, compiler=compiler)


@pytest.mark.parametrize("options", ["", "-P ."])
@pytest.mark.parametrize("how", CALLING + PADDING)
def test_each_call_shows_once(cc, calltrail, how, options):
    trace = calltrail.record(*options.split(), build(cc, CHAIN, how))
    assert trace.result.stdout == "in b\n"
    assert trace.tree() == CHAIN_TREE


@pytest.mark.parametrize("how", PADDING)
def test_patch_chooses_among_padded_functions(cc, calltrail, how):
    assert calltrail.record("-P", "a", build(cc, CHAIN, how)).counts("main", "a", "b") == [0, 1, 0]


@pytest.mark.parametrize("how", ["gcc -pg", "gcc -pg -mfentry", "gcc -finstrument-functions"])
class TestCallingHooks:
    def test_unpatch_exempts_a_function(self, cc, calltrail, how):
        assert calltrail.record("-U", "a", build(cc, CHAIN, how)).tree() == "main\n  b\n    puts"

    def test_only_instrumented_functions_are_traced_by_default(self, cc, calltrail, how):
        source = CHAIN.replace("KEEP void a", "__attribute__((no_instrument_function)) KEEP void a")
        program = build(cc, source, how)
        assert calltrail.record(program).tree() == "main\n  b\n    puts"
        assert calltrail.record("-P", "a", program).tree() == CHAIN_TREE

    def test_an_instrumented_library_is_traced_unasked(self, cc, calltrail, how):
        library = cc.library(SHAPE_LIBRARY, *how.split()[1:], name="libshape.so")
        trace = calltrail.record(build(cc, SHAPE_USER, how, library))
        assert trace.tree(root="shape_area") == "shape_area\n  shape_side\n  shape_side"

    def test_an_exception_closes_the_frames_it_leaves(self, cc, calltrail, how):
        trace = calltrail.record("--no-libcall", cc("""
            #include "hazard.h"
            KEEP void thrower() { throw 1; }
            KEEP void middle() { thrower(); NO_TAIL_CALL(); }
            int main() { try { middle(); } catch (int) { leaf(1); } }
        """, *how.split()[1:], cxx=True))
        assert trace.tree() == "main\n  middle\n    thrower\n  leaf"


def test_instrument_functions_shows_inlined_calls_too(cc, calltrail):
    trace = calltrail.record(cc("""
        #include "hazard.h"
        static inline __attribute__((always_inline)) u64 inlined(u64 x) { return leaf(x) + 1; }
        int main(void) { return inlined(1) + inlined(2) == 0; }
    """, "-finstrument-functions", compiler="gcc"))
    assert trace.tree() == tree("""
        main
          inlined
            leaf
          inlined
            leaf
    """)


def test_a_program_with_hooks_of_its_own_keeps_them(cc, calltrail):
    trace = calltrail.record_unchanged(cc(CHAIN + """
        #define HOOK __attribute__((no_instrument_function)) void
        HOOK __cyg_profile_func_enter(void *function, void *site) { putchar('>'); }
        HOOK __cyg_profile_func_exit(void *function, void *site) { putchar('<'); }
    """, "-finstrument-functions"))
    assert trace.counts("main", "a", "b") == [1, 1, 1]


def test_a_pg_program_writes_the_profile_that_it_writes_untraced(cc, calltrail):
    def arcs():
        """Who called whom how often. The samples before them depend on time."""
        graph = run("gprof", "--brief", "--graph", program).checked().stdout
        os.unlink("gmon.out")
        return re.findall(r"(\d+/\d+) +(\w+)", graph)

    program = cc(LOOP, "-pg")
    run(program, 1000).checked()
    untraced = arcs()
    assert calltrail.record(program, 1000).counts("leaf") == [1000]
    assert arcs() == untraced and ("1000/1000", "main") in untraced
