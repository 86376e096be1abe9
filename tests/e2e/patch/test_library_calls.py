"""Calls from the program into its libraries, however they were linked."""

import pytest

from support.compiler import CPU
from support.output import tree
from support.process import run
from support.programs import CHAIN, SHAPE_LIBRARY, SHAPE_USER

# The second call of each function finds a lazy slot already bound.
TWICE = """
    #include "hazard.h"
    KEEP int ask(void) { return getppid() > 0 && getuid() != 12345; }
    #ifdef TAKES_ADDRESS
    void *volatile address;
    #endif
    int main(void)
    {
    #ifdef TAKES_ADDRESS
        address = getppid;
    #endif
        return ask() + ask() - 2;
    }
"""
LINKAGES = {
    "lazy": "-Wl,-z,lazy",
    "now": "-Wl,-z,now",
    "no-pie": "-fno-pie -no-pie -Wl,-z,lazy -DTAKES_ADDRESS",
    "plt.got": "-fPIE -pie -DTAKES_ADDRESS",
    "no-plt": "-fno-plt",
}


@pytest.fixture
def shapes(cc):
    return cc(SHAPE_USER, cc.library(SHAPE_LIBRARY, name="libshape.so"))


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_every_linker_and_linkage(cc, calltrail, linker, linkage):
    program = cc(TWICE, *LINKAGES[linkage].split(), linker=linker)
    assert calltrail.record(program).tree() == "main" + "\n  ask\n    getppid\n    getuid" * 2


@pytest.mark.parametrize("flags, section", [
    ("-fcf-protection=full -Wl,-z,ibtplt,-z,lazy", ".plt.sec"),
    ("-fPIE -pie -DTAKES_ADDRESS", ".plt.got"),
])
def test_each_kind_of_plt_section(plain_cc, calltrail, flags, section):
    program = plain_cc(TWICE, *flags.split())
    assert "<getppid@plt>:" in run("objdump", "-d", "-j", section, program).checked().stdout
    assert calltrail.record(program).counts("getppid") == [2]


@pytest.mark.parametrize("linkage", LINKAGES)
def test_a_functions_address_is_the_same_everywhere(cc, calltrail, linkage):
    library = cc.library("""
        #include <unistd.h>
        void *as_the_library_sees_it(void) { return getppid; }
    """, name="libaddress.so")
    calltrail.record_unchanged(cc(r"""
        #include "hazard.h"
        void *as_the_library_sees_it(void);
        extern void absent(void) __attribute__((weak));
        void *volatile in_data = getppid;
        int main(void)
        {
            void *volatile in_code = getppid;
            getppid();
            if (absent)
                absent();
            printf("%d %d %d\n", in_code == in_data, in_code == as_the_library_sees_it(),
                   in_code == dlsym(RTLD_DEFAULT, "getppid"));
        }
    """, library, *LINKAGES[linkage].split()), options="-l")


@pytest.mark.parametrize("variable", ["LD_BIND_NOW", "LD_BIND_NOT"])
def test_the_loaders_binding_variables_change_nothing(cc, calltrail, variable):
    trace = calltrail.record(cc(TWICE, "-Wl,-z,lazy"), env={variable: 1})
    assert trace.counts("getppid", "getuid") == [2, 2]


def test_the_version_of_a_symbol_that_was_linked_is_the_one_called(cc, calltrail):
    trace = calltrail.record_unchanged(cc(r"""
        #include "hazard.h"
        // Each of these old versions refuses what the new one takes.
        X86(__asm__(".symver old, realpath@GLIBC_2.2.5"); char *old(const char *, char *));
        ARM(__asm__(".symver old, fmemopen@GLIBC_2.17"); FILE *old(void *, size_t, const char *));
        int main(void) { printf("%d\n", old(X86("/", NULL) ARM("", 0, "r")) == NULL); }
    """, "-Wl,-z,lazy"))
    assert trace.result.stdout == "1\n"
    assert trace.counts({"x86_64": "realpath", "aarch64": "fmemopen"}[CPU]) == [1]


def test_a_lazy_symbol_may_stay_undefined_or_be_defined_later(cc, calltrail):
    library = cc.library(SHAPE_LIBRARY, name="libshape.so")
    stand_in = cc.library("void never(void) {} void shape_area(void) {}", name="libneeded.so")
    program = cc(r"""
        #include "hazard.h"
        int shape_area(int), never(void);
        int main(int argc, char **argv)
        {
            CHECK(dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL));
            printf("%d\n", argc > 2 ? never() : shape_area(1) + shape_area(2));
        }
    """, stand_in, "-Wl,-z,lazy")
    cc.library("int nothing;", name="libneeded.so")
    assert calltrail.record_unchanged(program, library).counts("shape_area") == [2]


def test_a_callback_nests_in_the_library_call(cc, calltrail):
    trace = calltrail.record(cc("""
        #include "hazard.h"
        KEEP int compare(const void *a, const void *b) { return *(int *)a * 1001 - *(int *)b; }
        int main(void) { qsort((int[]){ 2, 1 }, 2, sizeof(int), compare); return 0; }
    """))
    assert trace.tree() == "main\n  qsort\n    compare"


@pytest.mark.parametrize("flags", ["-O2", "-O2 -fno-plt"])
def test_a_tail_call_into_a_library_is_seen(cc, calltrail, flags):
    trace = calltrail.record(cc("""
        #include "hazard.h"
        KEEP int say(void) { return puts("said"); }
        int main(void) { return say() < 0; }
    """, *flags.split()))
    assert trace.tree() == "main\n  say\n    puts"


@pytest.mark.parametrize("options", ["-P . -P .@libshape", "-P . -P .@libshape -l", "-P . -l"])
def test_a_function_both_patched_and_called_through_the_plt_counts_once(shapes, calltrail, options):
    trace = calltrail.record_unchanged(shapes, options=options)
    assert trace.tree(root="shape_area") == tree("""
        shape_area
          shape_side
          shape_side
    """)


def test_calls_that_libraries_make_are_left_alone_by_default(shapes, calltrail):
    assert calltrail.record(shapes).counts("shape_area", "shape_side") == [1, 0]


def test_no_libcall_leaves_library_calls_out(cc, calltrail):
    assert calltrail.record("--no-libcall", cc(CHAIN)).tree() == "main\n  a\n    b"


def test_nest_libcall_and_no_libcall_exclude_each_other(plain_cc, calltrail):
    result = calltrail("record", "-l", "--no-libcall", plain_cc(CHAIN))
    assert result.status > 0
    assert "--no-libcall" in result.stderr
