"""Static and musl programs are traced like any other, at launch and as children."""

import os
from pathlib import Path

import pytest

from support.attaching import NOBODY
from support.compiler import Compiler
from support.runtimes.libcs import LINKAGES, linked
from support.output import mentions
from support.process import run
from support.programs import CHAIN, CHAIN_TREE, REFUSE, SHAPE_LIBRARY
from support.tracer import CALLTRAIL, Recording

STARTS = {
    "exec": "execv(argv[1], argv + 1);",
    "fork": "pid_t child = fork(); if (!child) execv(argv[1], argv + 1); return wait_for(child);",
    "spawn": "pid_t child; posix_spawn(&child, argv[1], 0, 0, argv + 1, (char *[]){ 0 });"
             "return wait_for(child);",
    "system": "return system(argv[1]);",
}


@pytest.mark.parametrize("linkage", LINKAGES)
def test_its_own_functions_and_its_calls_into_libc_are_traced(plain_cc, calltrail, linkage):
    trace = calltrail.record_unchanged(linked(plain_cc, linkage, CHAIN))
    assert trace.tree() == CHAIN_TREE
    assert trace.result.notices == ""


def test_a_pattern_selects_the_libc_in_a_static_program(plain_cc, calltrail):
    program = linked(plain_cc, "static", CHAIN)
    assert calltrail.record(program).counts("puts", "_IO_file_overflow") == [1, 0]
    calls = calltrail.record("-P", ".@libc", program).calls()
    assert any("overflow" in name for name in calls)


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("linkage", ["static", "musl"])
def test_a_child_is_traced(plain_cc, calltrail, linkage, start):
    parent = plain_cc(f"""
        #include "hazard.h"
        #include <spawn.h>
        int main(int argc, char **argv) {{ leaf(1); {STARTS[start]} }}
    """)
    trace = calltrail.record_unchanged(parent, linked(plain_cc, linkage, CHAIN, name="child"))
    assert trace.counts("leaf", "a", "b") == [1, 1, 1]
    assert trace.result.notices == ""


@pytest.mark.parametrize("change", ["-i", "-u LD_PRELOAD", "LD_PRELOAD=libm.so.6"])
def test_a_child_with_another_environment_is_traced(plain_cc, calltrail, change):
    trace = calltrail.record_unchanged("env", *change.split(), plain_cc(CHAIN))
    assert trace.tree().endswith(CHAIN_TREE)


def test_tracing_goes_on_beyond_a_static_child(plain_cc, calltrail):
    relay = plain_cc("#include <unistd.h>\nint main(int n, char **v) { execv(v[1], v + 1); }",
                     "-static", name="relay")
    trace = calltrail.record_unchanged("env", relay, plain_cc(CHAIN))
    assert trace.tree().endswith(CHAIN_TREE)


def test_a_library_that_musl_loads_is_traced(plain_cc, calltrail):
    library = linked(plain_cc, "musl", SHAPE_LIBRARY, "-shared", "-fPIC", name="libshape.so")
    program = linked(plain_cc, "musl", """
        #include <dlfcn.h>
        int main(int argc, char **argv)
        {
            int (*area)(int) = dlsym(dlopen(argv[1], RTLD_NOW), "shape_area");
            return !area(3);
        }
    """)
    trace = calltrail.record_unchanged(program, library, options="-P .@libshape")
    assert trace.counts("shape_area", "shape_side") == [1, 2]


def test_a_static_program_can_keep_the_pid(plain_cc, calltrail):
    program = linked(plain_cc, "static", """
        #include "hazard.h"
        int main(void) { leaf(1); printf("%d", getpid()); }
    """)
    with calltrail.start("record", "--keep-pid", program) as tool:
        assert tool.wait().checked().stdout == str(tool.pid)
        recording = Recording(Path("calltrail.data"))
        recording.wait_until_finished()
    assert recording.counts("leaf") == [1]


@pytest.mark.parametrize("parent", [[], ["env"]], ids=["launched", "child"])
def test_without_ptrace_a_static_program_runs_untraced_and_is_named(plain_cc, parent):
    refuse = plain_cc(REFUSE, "-DCALL=SYS_ptrace", "-DMASK=0", name="refuse")
    result = run(refuse, CALLTRAIL, "record", *parent, linked(plain_cc, "static", CHAIN))
    assert result.stdout == "in b\n"
    assert mentions(result.stderr, "prog ran untraced.*ptrace")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
def test_a_setuid_child_keeps_its_privilege_and_runs_untraced(public_folder, flags):
    program = Compiler(public_folder)("""
        #include "hazard.h"
        int main(void) { leaf(1); printf("%d", geteuid()); }
    """, *flags)
    os.chown(program, NOBODY - 1, NOBODY - 1)
    program.chmod(0o4755)
    become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "env", "-C",
              public_folder]
    if run(*become, program).checked().stdout != str(NOBODY - 1):
        pytest.skip("this file system or sandbox ignores setuid")
    result = run(*become, "./calltrail", "record", "env", "-i", program).checked()
    assert result.stdout == str(NOBODY - 1)
    assert mentions(result.stderr, "prog ran untraced.*setuid")
    assert Recording(public_folder / "calltrail.data").counts("leaf") == [0]
