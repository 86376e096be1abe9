"""Libraries that come and go while the program runs."""

import os
import shutil

import pytest

from support.output import tree
from support.programs import SHAPE_LIBRARY

# Loads each library that it is given, calls `run` in it, prints its address and unloads it.
HOST = r"""
    #include "hazard.h"
    #include <sys/mman.h>
    int main(int argc, char **argv)
    {
        while (*++argv) {
            void *library = dlopen(*argv, RTLD_LAZY | MODE);
            CHECK(library);
            int (*run)(int) = dlsym(library, "run");
            printf("%d\n", run(1));
            fprintf(stderr, "at %p\n", run);
            dlclose(library);
        }
    }
"""

# New small mappings then lie out of a jump's reach of a new library, as in any large process.
CROWDED_HOST = HOST.replace("while", """
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *crowd = mmap(NULL, 3UL << 30, PROT_NONE, flags, -1, 0);
    CHECK(crowd != MAP_FAILED);
    for (int gap = 1; gap <= 400; gap++)
        munmap(crowd + (3UL << 30) - gap * (64 << 10), 32 << 10);
    while""")


def plugin(name):
    return f"""
        #include "hazard.h"
        KEEP int {name}(int x) {{ return x * 1001; }}
        KEEP int run(int x) {{ return {name}(x) + 1; }}
    """


def host(cc, mode="0"):
    return cc(HOST, f"-DMODE={mode}")


def places(trace):
    return [line for line in trace.result.notices.splitlines() if line.startswith("at ")]


def test_a_library_is_patched_before_its_constructors_run(cc, calltrail):
    library = cc.library(plugin("stride") + """
        __attribute__((constructor)) static void set_up(void) { stride(1); NO_TAIL_CALL(); }
        __attribute__((destructor)) static void tear_down(void) { stride(2); NO_TAIL_CALL(); }
    """, name="libplugin.so")
    trace = calltrail.record_unchanged(host(cc), library,
                                       options="-P ^(set_up|tear_down|run|stride)$@libplugin")
    shown = [line for line in trace.tree(root=None).splitlines() if "printf" not in line]
    assert "\n".join(shown).endswith(tree("""
        dlopen
          set_up
            stride
        dlsym
        run
          stride
        dlclose
          tear_down
            stride
    """) + "\n__cxa_finalize" * ("__cxa_finalize" in shown))


def test_so_is_a_library_that_is_linked(cc, calltrail):
    library = cc.library(plugin("stride") + """
        __attribute__((constructor)) static void set_up(void) { stride(1); NO_TAIL_CALL(); }
    """, name="libplugin.so")
    program = cc("int run(int); int main(void) { return !run(1); }", library)
    assert calltrail.record("-P", ".@libplugin", program).counts("set_up", "stride") == [1, 2]


def test_what_a_loaded_library_needs_is_patched_too(cc, calltrail):
    needed = cc.library(SHAPE_LIBRARY, name="libshape.so")
    library = cc.library("int shape_area(int); int run(int x) { return shape_area(x) + 1; }",
                         needed, name="libplugin.so")
    trace = calltrail.record_unchanged(host(cc), library, options="-P .@libshape")
    assert trace.counts("shape_area", "shape_side") == [1, 2]


def test_deep_binding_changes_nothing(cc, calltrail):
    library = cc.library(plugin("stride"), name="libplugin.so")
    trace = calltrail.record_unchanged(host(cc, "RTLD_DEEPBIND"), library, options="-P .@libplugin")
    assert trace.counts("run", "stride") == [1, 1]


def test_a_library_in_a_namespace_of_its_own_is_traced(cc, calltrail):
    program = cc(HOST.replace("dlopen(", "dlmopen(LM_ID_NEWLM, "), "-DMODE=0")
    library = cc.library(plugin("stride"), name="libplugin.so")
    trace = calltrail.record_unchanged(program, library, options="-P .@libplugin")
    assert trace.counts("run", "stride") == [1, 1]


def test_libraries_that_take_turns_at_one_address_keep_their_names(cc, calltrail):
    apple, lemon = (cc.library(plugin(name), name=f"libp{name}.so") for name in ("apple", "lemon"))
    trace = calltrail.record_unchanged(host(cc), apple, lemon, apple, lemon, options="-P .@libp")
    assert len(set(places(trace))) < len(places(trace))
    assert trace.tree(root="run") == "\n".join(["run\n  apple\nrun\n  lemon"] * 2)


def test_a_file_replaced_between_two_loads_gets_its_own_names(cc, calltrail):
    cc.library(plugin("apple"), "-Wl,--build-id=none", name="libplugin.so")
    cc.library(plugin("lemon"), "-Wl,--build-id=none", name="next.so")
    program = cc(HOST.replace("dlclose(library);",
                              'dlclose(library); rename("next.so", "libplugin.so");'), "-DMODE=0")
    trace = calltrail.record("-P", ".@libplugin", program, "./libplugin.so", "./libplugin.so")
    assert trace.tree(root="run") == "run\n  apple\nrun\n  lemon"


def test_a_relative_path_is_followed_from_where_the_program_is(cc, calltrail):
    os.mkdir("plugins")
    cc.library(plugin("stride"), name="plugins/libplugin.so")
    program = cc(HOST.replace("while", 'CHECK(chdir("plugins") == 0); while'), "-DMODE=0")
    trace = calltrail.record_unchanged(program, "./libplugin.so", options="-P .@libplugin")
    assert trace.counts("stride") == [1]


def test_thousands_of_loads_use_up_nothing(plain_cc, calltrail):
    library = plain_cc.library(plugin("stride"), name="libplugin.so")
    trace = calltrail.record("-P", ".@libplugin", host(plain_cc), *[library] * 2000)
    assert trace.counts("run", "stride") == [2000, 2000]
    assert trace.is_whole()


@pytest.mark.parametrize("alignment", [0x10000, 0x200000])
def test_stubs_do_not_keep_a_library_from_its_old_place(plain_cc, calltrail, alignment):
    library = plain_cc.library(plugin("stride"), f"-Wl,-z,max-page-size={alignment}",
                               name="libplugin.so")
    trace = calltrail.record("-P", ".@libplugin", plain_cc(CROWDED_HOST, "-DMODE=0"),
                             *[library] * 100)
    assert trace.counts("run", "stride") == [100, 100]
    assert len(set(places(trace))) < 10


def test_hundreds_of_builds_of_a_library_find_room_near_one_place(plain_cc, calltrail):
    library = plain_cc.library(plugin("stride"), "-Wl,--build-id=none", name="libplugin.so")
    builds = [shutil.copy(library, f"./libplugin{number}.so") for number in range(300)]
    trace = calltrail.record("-P", ".@libplugin", plain_cc(CROWDED_HOST, "-DMODE=0"), *builds)
    assert "not traced" not in trace.result.notices
    assert len(trace.view("replay", "-F", "run", "-D", "1").split("run(")) == 1 + 300


@pytest.mark.slow
def test_a_library_that_keeps_moving_does_not_use_up_the_programs_mappings(plain_cc, calltrail):
    program = plain_cc(r"""
        #include "hazard.h"
        #include <sys/mman.h>
        static int count_mappings(void)
        {
            FILE *maps = fopen("/proc/self/maps", "r");
            int count = 0;
            for (int byte; (byte = getc(maps)) != EOF;)
                count += byte == '\n';
            return count;
        }
        static void load_at_new_places(const char *path, int times)
        {
            int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
            while (times--) {
                void *library = dlopen(path, RTLD_LAZY);
                CHECK(library);
                int (*run)(int) = dlsym(library, "run");
                CHECK(run(1) == 1002);
                dlclose(library);
                mmap((void *)((long)run & -getpagesize()), 1, PROT_NONE, flags, -1, 0);
            }
        }
        int main(int argc, char **argv)
        {
            load_at_new_places(argv[1], 4100);
            int before = count_mappings();
            load_at_new_places(argv[1], 200);
            CHECK(count_mappings() - before < 300); /* 200 are its own */
        }
    """)
    library = plain_cc.library(plugin("stride"), name="libplugin.so")
    trace = calltrail.record_unchanged(program, library, options="-P .@libplugin")
    assert 4000 < trace.calls()["stride"] < 4096
    assert "libplugin.so is not traced: libraries were hooked at 4,000" in trace.remarks()


def test_a_failed_load_reports_the_same_error(cc, calltrail):
    library = cc.library("int absent(void); int run(void) { return absent(); }", name="libbad.so")
    trace = calltrail.record_unchanged(cc("""
        #include "hazard.h"
        int main(int argc, char **argv)
        {
            while (*++argv)
                puts(dlopen(*argv, RTLD_NOW) ? "loaded" : dlerror());
            return leaf(0) == 0;
        }
    """), library, "libnowhere.so", options="-P . -P .@libbad")
    assert "absent" in trace.result.stdout
    assert trace.counts("dlopen", "leaf") == [2, 1]
