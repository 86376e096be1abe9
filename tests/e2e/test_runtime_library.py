"""What libmcount.so brings into a process."""

import re

from support.compiler import CC, CPU
from support.process import run
from support.programs import CHAIN, SHAPE_LIBRARY
from support.tracer import LIBMCOUNT

COMPILER_HOOKS = r"_?mcount|__fentry__|__cyg_profile_func_(enter|exit)|__asan_default_options"


def dynamic_symbols(file, which):
    listing = run("nm", "-D", which, file).checked().stdout
    return {line.split()[-1].split("@")[0] for line in listing.splitlines()}


def test_it_exports_only_what_it_interposes():
    libraries = (run(CC, f"-print-file-name={name}").stdout.strip()
                 for name in ("libc.so.6", "libgcc_s.so.1", "libstdc++.so.6"))
    interposable = set().union(*(dynamic_symbols(each, "--defined-only") for each in libraries))
    others = dynamic_symbols(LIBMCOUNT, "--defined-only") - interposable
    assert not [name for name in others if not re.fullmatch(COMPILER_HOOKS, name)]


def test_it_needs_no_library_but_libc():
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", LIBMCOUNT).checked().stdout)
    assert set(needed) <= {"libc.so.6", "ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1"}


def test_it_carries_the_marks_of_branch_protection():
    marks = {"x86_64": "IBT, SHSTK", "aarch64": "BTI, PAC"}[CPU]
    assert marks in run("readelf", "-n", LIBMCOUNT).checked().stdout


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
