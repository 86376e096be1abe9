"""Different functions get different rows, and a name means all the code that stands for it."""

import json
import re
import shutil

import pytest

from support.compiler import CPU
from support.output import mentions
from support.process import run
from support.programs import CHAIN, SHAPE_LIBRARY, SHAPE_USER
from support.staged import stage

OVERLOADS = """
    void f(char) {}
    void f(int) { f('x'); }
    template <class T> T twice(T x) { return x + x; }
    struct Box { int get() { return 1; } int get() const { return 2; } virtual ~Box() {} };
    int main()
    {
        const Box *box = new Box;
        f(twice(1) + twice(1.5) + box->get() + Box().get() > 0 ? 1 : 2);
        delete box;
    }
"""


def test_overloads_and_instances_have_rows_of_their_own(plain_cc, calltrail):
    trace = calltrail.record("--no-libcall", plain_cc(OVERLOADS, cxx=True))
    titles = {"f(int)", "f(char)", "twice(int)", "twice(double)", "Box::get()", "Box::get() const",
              "Box::~Box [deleting]", "main"}
    assert titles <= trace.rows().keys()
    assert "main;f(int);f(char)" in trace.paths()
    assert trace.tree("-F", "f", root=None) == "f\n  f"
    assert trace.calls("-F", "f(char)") == {"f(char)": 1}
    histogram = json.loads(trace.view("report", "--histogram", "twice", "--format=json"))
    assert histogram["calls"] == 2


def test_static_functions_of_two_files_are_told_apart(plain_cc, calltrail, tmp_path):
    (tmp_path / "other.c").write_text("static void init(void) {}\nvoid other(void) { init(); }")
    program = plain_cc("""void other(void);
        static void init(void) { other(); }
        int main(void) { init(); }
    """, "-g", "other.c")
    assert calltrail.record(program).counts("init [prog.c:2]", "init [other.c:1]") == [1, 1]


def test_a_diff_pairs_an_overload_that_ran_alone_with_itself(plain_cc, calltrail):
    program = plain_cc("""
        void f(char) {}
        void f(int) {}
        int main(int argc, char **) { f(1); if (argc > 1) f('x'); }
    """, cxx=True)
    base, other = calltrail.record(program), calltrail.record(program, "both")
    diff = base.view("report", "--diff", other.path, "-f", "call", "--no-event")
    assert dict(re.findall(r"([+-]\d+) +(f.*)", diff)) == {"+0": "f(int)", "+1": "f(char)"}


CLONED = r"""
    #include <stdio.h>
    static __attribute__((noinline)) int scale(int k, int x) { return x * k + printf("%d\n", x); }
    int main(int argc, char **argv) { return scale(3, argc + 40) + scale(3, argc + 41) == 0; }
"""


def test_a_name_means_the_compilers_clones(plain_cc, calltrail):
    program = plain_cc(CLONED, "-O2", "-g", compiler="gcc" if CPU == "x86_64" else None)
    trace = calltrail.record("-P", "scale", "-F", "scale", "-A", "scale@arg2", program)
    assert re.findall(r"scale\.constprop\S*\((.*)\)", trace.view("replay")) == ["41", "42"]
    assert trace.result.notices == ""
    assert not trace.calls("-N", "scale")


@pytest.mark.parametrize("flags", [["-fPIE", "-pie"], ["-fno-pie", "-no-pie"]])
def test_the_name_of_an_ifunc_means_the_code_that_runs(plain_cc, calltrail, flags):
    program = plain_cc("""
        static int fast(int x) { return x * 3; }
        static void *choose(void) { return fast; }
        int sum(int) __attribute__((ifunc("choose")));
        int main(void) { return sum(1) + sum(2) != 9; }
    """, *flags)
    assert calltrail.record("-P", "sum", program).calls() == {"fast": 2}
    assert calltrail.record(program).calls("-F", "sum") == {"fast": 2}


def test_an_ifunc_of_a_stripped_library_is_traced_once_under_its_name(plain_cc, calltrail):
    library = plain_cc.library("""
        static int fast(int x) { return x * 3 + 1000; }
        static void *choose(void) { return fast; }
        int sum(int) __attribute__((ifunc("choose")));
    """, "-s", name="libsum.so")
    program = plain_cc("int sum(int); int main(void) { return !sum(1); }", library)
    assert calltrail.record("-P", "sum@libsum", program).calls() == {"sum": 1}


def test_any_name_of_an_address_will_do(plain_cc, calltrail):
    program = plain_cc("""
        int first(int x) { return x + 1; }
        int second_name(int) __attribute__((alias("first")));
        int main(void) { return second_name(6) != 7; }
    """)
    trace = calltrail.record("-F", "second_name", "-A", "second_name@arg1", program)
    assert "first(6)" in trace.view("replay", "-F", "second_name")


@pytest.mark.parametrize("option", ["-P", "-F", "-A"])
def test_a_name_that_is_not_there_is_explained(plain_cc, calltrail, option):
    library = plain_cc.library(SHAPE_LIBRARY, name="libshape.so")
    program = plain_cc(SHAPE_USER.replace("shape_area(2)", "shape_area(helper(getpid()))").replace(
        "int main", "static int helper(int x) { return x & 1; } int main"), "-O2", "-g", library)
    assert "inlined" in calltrail.record(option, "helper", program).result.stderr
    assert "in libshape.so" in calltrail.record(option, "shape_side", program).result.stderr
    trace = calltrail.record(program)
    assert "inlined" in calltrail("replay", "-d", trace.path, "-F", "helper").stderr


@pytest.mark.parametrize("symbol, name", [
    ("_Z5twiceITkSt8integraliET_S1_", "twice"),
    ("_Z5fixedITnDaLi3EEiv", "fixed"),
    ("_Z5countISt6vectorIiSaIiEEQrQT__Xcldtfp_4sizeETNS3_10value_typeEEEiRKS3_", "count"),
    ("_ZZ5twiceITkSt8integraliET_S1_ENKUlS1_E_clIiEEDaS1_", "twice::$_0::operator()"),
    ("_ZN2ns4view9_IteratorFeqERKS1_S3_Q10comparableIT_E", "ns::view::_Iterator::operator=="),
    ("_D3app5scaleFiZi", "app.scale"),
    ("_D3app__T5twiceTiZQjFNaNbNiNfiZi", "app.twice.twice"),
])
def test_names_of_constrained_templates_and_of_d_are_demangled(symbol, name):
    assert list(stage(f"thread 1 prog\n  {symbol} 1us").rows()) == [name]


def test_a_module_may_have_a_space_in_its_name(plain_cc, calltrail):
    program = plain_cc(SHAPE_USER, plain_cc.library(SHAPE_LIBRARY, name="my shapes.so"))
    trace = calltrail.record("-P", ".@my shapes.so", program)
    assert trace.calls("-F", "shape_side@my shapes,depth=1") == {"shape_side": 2}


@pytest.mark.parametrize("cause", ["zstd", "dwp"])
def test_unreadable_dwarf_is_not_blamed_on_a_missing_g(plain_cc, calltrail, tmp_path, cause):
    program = plain_cc(CHAIN.replace("void b(void)", "void b(int x)").replace("b();", "b(7);"),
                       "-gdwarf-4", *["-gsplit-dwarf"] * (cause == "dwp"))
    tool = ["objcopy", "--compress-debug-sections=zstd"] if cause == "zstd" else ["dwp", "-e"]
    if not shutil.which(tool[0]) or run(*tool, program).status != 0:
        pytest.skip(f"these binutils cannot make {cause}")
    for part in tmp_path.glob("*.dwo"):
        part.unlink()
    trace = calltrail.record("-A", "b", program)
    if "b(7)" not in trace.view("replay"):
        assert mentions(trace.result.stderr, cause) and "with -g" not in trace.result.stderr


def test_the_number_behind_a_pointer_is_shown(plain_cc, calltrail):
    trace = calltrail.record("-a", plain_cc("""
        int take(int *n, const double &d, long *none, short *wild) { return *n; }
        int main() { int x = 4242; return take(&x, 2.5, nullptr, (short *)16) != x; }
    """, "-g", cxx=True))
    assert "take(&{4242}, &{2.500000}, 0, <0x10>) = 4242" in trace.view("replay")
