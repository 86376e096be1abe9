"""What libmcount.so brings into a process."""

import re

from support.output import mentions
from support.process import run
from support.programs import CHAIN, SHAPE_LIBRARY
from support.runtime import assert_fits_every_libc
from support.tracer import LIBMCOUNT, ROOT


def test_it_has_exactly_its_imports_exports_and_marks():
    assert_fits_every_libc(LIBMCOUNT)


def test_its_thread_local_variables_fit_into_an_entry_of_the_thread_table(plain_cc):
    room = plain_cc("""
        #include <stdio.h>
        #include "arch/thread_table.h"
        int main(void) { printf("%d", THREAD_LOCAL_ROOM); }
    """, f"-I{ROOT}")
    segments = run("readelf", "-Wl", LIBMCOUNT).checked().stdout
    [(initialised, size)] = re.findall(r"TLS +\w+ +\w+ +\w+ +(\w+) +(\w+)", segments)
    assert int(initialised, 16) == 0
    assert 0 < int(size, 16) <= int(run(room).checked().stdout)


def test_a_child_that_fails_to_start_is_not_said_to_have_run(plain_cc, calltrail):
    library = plain_cc.library("int gone(void) { return 0; }", name="libgone.so")
    program = plain_cc("int gone(void); int main(void) { return gone(); }", library)
    library.unlink()
    notices = calltrail.record_unchanged("sh", "-c", f"{program}; true").result.notices
    assert mentions(notices, "prog is not traced", "failed to start")


def test_it_does_nothing_without_a_recorder(plain_cc):
    result = run(plain_cc(CHAIN), env={"LD_PRELOAD": LIBMCOUNT})
    assert (result.status, result.stdout, result.stderr) == (0, "in b\n", "")


def test_no_code_is_left_writable(cc, calltrail):
    program = cc("""
        #include "hazard.h"
        int main(int argc, char **argv)
        {
            int (*area)(int) = dlsym(dlopen(argv[1], RTLD_NOW), "shape_area");
            FILE *maps = fopen("/proc/self/maps", "r");
            area(leaf(1));
            for (int c; (c = getc(maps)) != EOF;)
                putchar(c);
        }
    """)
    library = cc.library(SHAPE_LIBRARY, name="libshape.so")
    trace = calltrail.record("-P", ".", "-P", ".@libshape", program, library)
    assert trace.counts("leaf", "shape_side") == [1, 2]
    permissions = {line.split()[1][:3] for line in trace.result.stdout.splitlines()}
    assert "r-x" in permissions
    assert not {"rwx", "-wx"} & permissions


def test_the_programs_own_pages_keep_their_protection(cc, calltrail):
    calltrail.record_unchanged(cc(r"""
        #include "hazard.h"
        extern char __executable_start, edata;
        int main(void)
        {
            u64 start, end, base = (u64)&__executable_start;
            char permissions[5];
            FILE *maps = fopen("/proc/self/maps", "r");
            while (fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, permissions) == 3)
                for (; start < end && start >= base && start < (u64)&edata; start += 4096)
                    printf("%lx %s\n", start - base, permissions);
        }
    """, "-Wl,-z,relro,-z,now"))


def test_a_debugger_sees_every_caller(cc, calltrail):
    program = cc("""
        #include "hazard.h"
        KEEP void inner(void) { abort(); }
        KEEP void outer(void) { inner(); NO_TAIL_CALL(); }
        int main(void) { outer(); return 0; }
    """, "-g")
    trace = calltrail.record("-P", ".@prog", "--no-libcall", "gdb", "-batch", "-nx", "-ex", "run",
                             "-ex", "bt", program)
    assert re.search(r"inner \(.*outer \(.*main \(", trace.result.stdout, re.S)
    assert trace.counts("outer", "inner") == [1, 1]
