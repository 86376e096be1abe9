"""Calls that are hard to see are traced, or `record` and `info` say that they are not."""

import json
from pathlib import Path

import pytest

from support.compiler import NO_BRANCH_PROTECTION
from support.output import mentions
from support.process import Process, wait_until
from support.programs import CHAIN, CHAIN_TREE
from support.tracer import CALLTRAIL, Recording


@pytest.mark.parametrize("detaching", ["daemon(1, 1)", "if (fork() || fork()) _exit(0)"])
def test_a_daemon_is_traced_under_keep_pid(plain_cc, tmp_path, detaching):
    program = plain_cc(f"""
        #include "hazard.h"
        int main(void) {{ {detaching}; while (access("go", F_OK)); leaf(1); }}
    """)
    recording = Recording(tmp_path / "calltrail.data")
    with Process(CALLTRAIL, "record", "--keep-pid", "--no-libcall", program) as process:
        process.wait().checked()
        Path("go").touch()
        wait_until(lambda: recording.counts("leaf") == [1], "its call")


@pytest.mark.parametrize("compiler, flags", [
    ("clang", "-fuse-ld=lld -Wl,-z,retpolineplt"),
    ("clang", "-fuse-ld=lld -Wl,-z,retpolineplt,-z,now"),
    ("clang", "-fno-plt -mretpoline"), ("gcc", "-fno-plt -mindirect-branch=thunk"),
    ("gcc", "-fno-plt -mindirect-branch=thunk-inline"),
])
def test_library_calls_through_retpolines_are_traced(plain_cc, calltrail, compiler, flags):
    program = plain_cc(CHAIN, "-O2", NO_BRANCH_PROTECTION, *flags.split(), compiler=compiler)
    assert calltrail.record_unchanged(program).tree() == CHAIN_TREE


def test_a_stripped_file_without_unwind_tables_says_what_it_lacks(plain_cc, calltrail):
    program = plain_cc(CHAIN, "-O2", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-s")
    trace = calltrail.record_unchanged(program)
    assert mentions(trace.result.stderr, "not traced", "unwind table")
    assert trace.view("info").count("prog+0x") == 3


def test_a_called_label_without_a_type_is_named(plain_cc, calltrail):
    trace = calltrail.record_unchanged(plain_cc(r"""
        #include "hazard.h"
        ASM(".globl bare; .p2align 4; bare: nop; nop; nop; nop; nop; ret;");
        void bare(void);
        int main(void) { bare(); }
    """))
    assert mentions(trace.result.stderr, "not traced", "bare") and "bare" in trace.view("info")


def test_objects_built_without_pg_are_named(plain_cc, calltrail):
    plain = plain_cc("void hot(void) {}", "-c", name="hot.o")
    trace = calltrail.record(plain_cc("void hot(void); int main(void) { hot(); }", "-pg", plain))
    assert mentions(trace.result.stderr, "hot", r"-P \.") and "hot" in trace.info()["missing"]
    assert calltrail.record(plain_cc(CHAIN, "-pg")).result.notices == ""


@pytest.mark.parametrize("flags", [["-fPIE", "-pie"], ["-fno-pie", "-no-pie"]])
def test_a_program_with_a_huge_bss_is_traced(plain_cc, calltrail, flags):
    program = plain_cc(CHAIN + '__asm__(".bss; .zero 3 << 30; .text");', *flags,
                       "-nostartfiles", "-l:Scrt1.o", "-l:crti.o", "-l:crtn.o")
    assert calltrail.record_unchanged(program).tree() == CHAIN_TREE


@pytest.mark.parametrize("start", [
    'posix_spawn(&(pid_t){ 0 }, "./child", 0, 0, (char *[]){ "child", 0 }, environ); wait(0)',
    'if (!vfork()) execl("./child", "child", NULL); wait(0)',
])
def test_a_spawned_child_stands_under_its_parent(plain_cc, calltrail, start):
    plain_cc(CHAIN, name="child")
    trace = calltrail.record("--no-libcall", plain_cc(
        f'#include "hazard.h"\n#include <spawn.h>\nint main(void) {{ {start}; }}'))
    [parent] = json.loads(trace.view("graph", "--task", "--format=json"))["tasks"]
    assert [child["name"] for child in parent["children"]] == ["child"]
