"""The main job: the timed call tree of a program that was not rebuilt."""

import os
import re

import pytest

from support.compiler import FLAVOURS
from support.output import call_tree, parse_replay, tree
from support.process import run
from support.programs import CHAIN, CHAIN_TREE, LOOP
from support.tracer import WORKLOADS

PRINTS = r"""
    #include "hazard.h"
    KEEP void b(int x) { printf("%d\n", x); NO_TAIL_CALL(); }
    KEEP void a(int x) { b(x + 1); NO_TAIL_CALL(); }
    int main(int argc, char **argv) { a(argc); return 0; }
"""


@pytest.mark.parametrize("flags, printf", [
    pytest.param("", "printf", id="plain"),
    pytest.param(FLAVOURS["ubuntu"] + " -fPIE -pie", "__printf_chk", id="ubuntu"),
    pytest.param("-pg -mfentry -mnop-mcount -fno-pic -no-pie -fcf-protection=full", "printf",
                 id="nop-mcount"),
])
def test_live_prints_the_output_and_then_the_tree(plain_cc, calltrail, flags, printf):
    program = plain_cc(PRINTS, *flags.split(), compiler="gcc" if "-pg" in flags else None)
    result = calltrail("-P", ".", program).checked()
    assert result.stdout.startswith("2\n# DURATION")
    assert call_tree(result.stdout) == f"main\n  a\n    b\n      {printf}"


def test_the_ubuntu_flavour_carries_the_marks_of_cet(cc):
    notes = run("readelf", "-n", cc(CHAIN)).checked().stdout
    assert ("IBT, SHSTK" in notes) == (cc.flavour == "ubuntu")


def test_a_program_without_instrumentation_is_patched_whole_by_default(cc, calltrail):
    trace = calltrail.record(cc(CHAIN))
    assert trace.tree() == CHAIN_TREE
    assert trace.result.stdout == "in b\n"
    assert trace.result.notices == ""


@pytest.mark.parametrize("flags", ["-fPIE -pie", "-fno-pie -no-pie", "-Wl,-z,noseparate-code",
                                   "-fno-pie -no-pie -Wl,-Ttext-segment=0x10000",
                                   "-Wl,-z,max-page-size=0x200000", "-Wl,--build-id=none",
                                   "-mcmodel=large", "-ffunction-sections -Wl,--gc-sections",
                                   "-flto", "-falign-functions=1", "-g -gsplit-dwarf"])
def test_any_layout_of_the_executable_is_traced(cc, calltrail, flags):
    trace = calltrail.record_unchanged(cc(CHAIN, *flags.split()), options="--no-libcall")
    assert trace.tree() == "main\n  a\n    b"


def test_a_recording_opens_when_the_program_is_gone(cc, calltrail):
    program = cc(CHAIN)
    trace = calltrail.record(program)
    program.unlink()
    assert trace.tree() == CHAIN_TREE


def test_durations_agree_with_the_programs_own_clock(cc, calltrail):
    trace = calltrail.record(cc(r"""
        #include "hazard.h"
        #include <time.h>
        static long now(void)
        {
            struct timespec time;
            clock_gettime(CLOCK_MONOTONIC, &time);
            return time.tv_sec * 1000000000 + time.tv_nsec;
        }
        KEEP void nap(void) { usleep(120000); NO_TAIL_CALL(); }
        int main(void)
        {
            long before = now();
            nap();
            printf("%ld\n", now() - before);
        }
    """))
    took = {call.text: call.nanoseconds for call in parse_replay(trace.view("replay"))}
    assert 119.9e6 <= took["usleep"] <= took["nap"] <= int(trace.result.stdout) * 1.001
    assert took["nap"] <= took["main"]


def test_depth_has_no_limit(cc, calltrail):
    trace = calltrail.record_unchanged(cc(r"""
        #include "hazard.h"
        KEEP u64 descend(u64 levels) { return levels ? leaf(descend(levels - 1)) + 1 : 0; }
        int main(void) { printf("%lu\n", descend(70000)); }
    """))
    assert trace.counts("descend", "leaf") == [70001, 70000]


def test_each_thread_has_its_own_tree(cc, calltrail):
    trace = calltrail.record_unchanged(cc("""
        #include "hazard.h"
        KEEP void *worker(void *calls)
        {
            for (u64 i = 0; i < (u64)calls; i++)
                leaf(i);
            return NULL;
        }
        int main(void)
        {
            pthread_t threads[] = { start_thread(worker, 1), start_thread(worker, 2) };
            return join_thread(threads[0]) + join_thread(threads[1]);
        }
    """))
    threads = {call.thread for call in parse_replay(trace.view("replay")) if call.text == "worker"}
    assert sorted(trace.tree("--tid", thread, root="worker") for thread in threads) == [
        "worker\n  leaf", "worker\n  leaf\n  leaf"]


def test_a_forked_child_goes_on_in_its_parents_frames(cc, calltrail):
    trace = calltrail.record(cc(r"""
        #include "hazard.h"
        KEEP void in_child(void) { printf("%d\n", getpid()); }
        KEEP int spawn(void)
        {
            pid_t child = fork();
            if (child == 0) {
                in_child();
                exit(0);
            }
            return wait_for(child);
        }
        int main(void) { CHECK(spawn() == 0); }
    """))
    calls = {call.text: call for call in parse_replay(trace.view("replay"))}
    assert calls["in_child"].thread == int(trace.result.stdout) != calls["spawn"].thread
    assert calls["in_child"].depth == calls["spawn"].depth + 1
    assert trace.counts("main", "spawn", "in_child") == [1, 1, 1]


def test_exec_of_another_program_is_followed(cc, calltrail):
    first = cc("""
        #include "hazard.h"
        KEEP void hand_over(char **argv) { execv(argv[0], argv); abort(); }
        int main(int argc, char **argv) { hand_over(argv + 1); }
    """, name="first")
    trace = calltrail.record_unchanged(first, cc(CHAIN))
    assert trace.tree() == "main\n  hand_over\n    execv\n" + CHAIN_TREE


def test_programs_that_a_script_starts_are_traced(plain_cc, calltrail, tmp_path):
    plain_cc(LOOP)
    script = tmp_path / "script"
    script.write_text("#!/bin/sh\n./prog 10 | cat\n./prog 200 &\nwait\n")
    script.chmod(0o755)
    assert calltrail.record_unchanged(script).counts("leaf") == [210]


def test_cxx_names_are_demangled(cc, calltrail):
    trace = calltrail.record_unchanged(cc("""
        #include "hazard.h"
        #define APART __attribute__((noinline, weak))
        namespace bank {
        struct Account {
            long balance;
            APART Account() : balance(1001) {}
            APART ~Account() { balance = leaf(balance) + 1; }
            APART void operator+=(long amount) { balance += amount * 1001; }
            template <typename T> APART T as() { return balance * 1001; }
        };
        }
        int main()
        {
            bank::Account account;
            account += 2;
            return account.as<int>() == 0;
        }
    """, cxx=True), options="--no-libcall")
    assert trace.tree() == tree("""
        main
          bank::Account::Account
          bank::Account::operator+=
          bank::Account::as
          bank::Account::~Account
            leaf
    """)
    assert "int bank::Account::as<int>()" in trace.view("report", "--demangle", "full")


@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]], ids=["default", "v0"])
def test_rust_names_are_demangled(calltrail, tmp_path, mangling):
    (tmp_path / "shop.rs").write_text("""
        mod till {
            pub fn price(n: usize) -> usize { n * 3 }
            pub fn total(n: usize) -> usize { price(n) + price(n + 1) }
        }
        fn main() { println!("{}", till::total(2)); }
    """)
    run("rustc", *mangling, "shop.rs").checked()
    trace = calltrail.record_unchanged("./shop")
    assert trace.tree(root="shop::till::total") == tree("""
        shop::till::total
          shop::till::price
          shop::till::price
    """)


def test_sqlite_prints_the_same_and_loses_nothing(cc, calltrail):
    program = cc(WORKLOADS / "sql.c", "-l:libsqlite3.a", "-lm")
    trace = calltrail.record_unchanged(program, 3000, options="-P .")
    assert trace.counts("main", "sqlite3_open", "print_row") == [1, 1, 3]
    assert sum(trace.calls().values()) > 500_000
    assert trace.is_whole()


def test_info_describes_the_run(plain_cc, calltrail):
    program = plain_cc(LOOP)
    info = calltrail.record(program, 7).info()
    assert info["exe image"] == str(program)
    assert info["cmdline"].endswith(f"{program} 7")
    assert info["build id"] in run("readelf", "-n", program).stdout
    assert os.uname().release in info["kernel version"]
    assert re.search(r"\b0$", info["exit status"])
