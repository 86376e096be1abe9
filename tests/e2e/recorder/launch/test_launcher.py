"""What the program is started with, and how `record` ends."""

import os
import re
import signal
import time
from pathlib import Path

import pytest

from support.process import run
from support.programs import CHAIN, CHAIN_TREE
from support.tracer import CALLTRAIL, LIBMCOUNT, Recording, copy_calltrail


def seen_by_program(calltrail, variable, *options, **env):
    return calltrail.record(*options, "printenv", variable, env=env, status=None).result.stdout[:-1]


def tunables(text):
    return dict(entry.split("=", 1) for entry in text.split(":"))


def test_cet_is_switched_off(calltrail):
    assert seen_by_program(calltrail, "GLIBC_TUNABLES") == "glibc.cpu.hwcaps=-IBT,-SHSTK"


@pytest.mark.parametrize("own, hwcaps", [
    ("glibc.malloc.arena_max=3", "-IBT -SHSTK"),
    ("glibc.cpu.hwcaps=-AVX2:glibc.malloc.arena_max=3", "-AVX2 -IBT -SHSTK"),
    ("glibc.malloc.arena_max=3:glibc.cpu.hwcaps=-SHSTK,-ERMS", "-ERMS -IBT -SHSTK"),
])
def test_the_users_own_tunables_are_kept(calltrail, own, hwcaps):
    seen = tunables(seen_by_program(calltrail, "GLIBC_TUNABLES", GLIBC_TUNABLES=own))
    assert seen["glibc.malloc.arena_max"] == "3"
    assert set(seen["glibc.cpu.hwcaps"].split(",")) == set(hwcaps.split())


def test_keep_cet_leaves_the_tunables_alone(cc, calltrail):
    own = "glibc.cpu.hwcaps=-AVX2"
    assert seen_by_program(calltrail, "GLIBC_TUNABLES", "--keep-cet") == ""
    assert seen_by_program(calltrail, "GLIBC_TUNABLES", "--keep-cet", GLIBC_TUNABLES=own) == own
    assert calltrail.record("--keep-cet", cc(CHAIN)).tree() == CHAIN_TREE


def test_the_users_own_preload_still_takes_effect(cc, calltrail):
    own = cc.library("int getppid(void) { return 4242; }", name="libown.so")
    program = cc("#include <unistd.h>\nint main(void) { return getppid() != 4242; }")
    assert calltrail.record(program, env={"LD_PRELOAD": own}).counts("getppid") == [1]
    preload = seen_by_program(calltrail, "LD_PRELOAD", LD_PRELOAD=own)
    assert set(preload.replace(":", " ").split()) == {str(own), str(LIBMCOUNT)}


def test_the_rest_of_the_environment_is_untouched(calltrail):
    def others(text):
        ours = ("CALLTRAIL_", "LD_PRELOAD=", "GLIBC_TUNABLES=")
        return [entry for entry in text.split("\0") if not entry.startswith(ours)]

    assert others(calltrail.record("env", "-0").result.stdout) == others(run("env", "-0").stdout)


def test_arguments_and_input_reach_the_program_as_they_are(plain_cc, calltrail):
    plain_cc(r"""
        #include <stdio.h>
        int main(int argc, char **argv)
        {
            while (*argv)
                printf("<%s>", *argv++);
            for (int c; (c = getchar()) != EOF;)
                putchar(c);
        }
    """)
    trace = calltrail.record("./prog", "-P", "--help", "", "two words", "--", stdin="input")
    assert trace.result.stdout == "<./prog><-P><--help><><two words><-->input"


def test_a_bare_name_is_looked_for_on_the_path_and_only_then_here(plain_cc, calltrail):
    plain_cc(CHAIN, name="echo")
    assert calltrail.record("echo", "on the path").result.stdout == "on the path\n"
    result = calltrail.record(plain_cc(CHAIN, name="only-here").name).result
    assert result.stdout == "in b\n"
    assert "only-here is not on PATH, so ./only-here is run" in result.stderr


COUNTS_SIGNALS = r"""
    #include "hazard.h"
    static void note(int number) { CHECK(write(1, number == SIGQUIT ? "!" : "x", 1) == 1); }
    int main(int argc, char **argv)
    {
        signal(atoi(argv[1]), note);
        signal(SIGQUIT, note);
        if (argc > 2)
            setpgid(0, 0);
        dprintf(1, "ready ");
        for (alarm(60); access("go", F_OK);)
            usleep(1000);
    }
"""


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP"])
@pytest.mark.parametrize("target", ["the group", "the tool", "a group that the program has left"])
def test_a_signal_reaches_the_program_once(plain_cc, calltrail, name, target):
    number = signal.Signals[name]
    words = [plain_cc(COUNTS_SIGNALS), int(number), *["alone"] * ("left" in target)]
    with calltrail.start("record", *words) as tool:
        tool.wait_for_output("ready ")
        (os.kill if target == "the tool" else os.killpg)(tool.pid, number)
        tool.wait_for_output("x")
        time.sleep(0.3)  # a copy would have come by now
        os.kill(tool.pid, signal.SIGQUIT)
        tool.wait_for_output("!")
        Path("go").touch()
        assert tool.wait().checked().stdout == "ready x!"


@pytest.mark.parametrize("descriptor", [1, 2, 7])
def test_a_reader_sees_the_end_when_the_program_closes_its_output(descriptor):
    program = f"exec {descriptor}>&-; until [ -e go ]; do sleep 0.01; done"
    script = f'mkfifo out; "$0" record sh -c "$1" {descriptor}>out & cat out; touch go; wait $!'
    assert run("sh", "-c", script, CALLTRAIL, program, timeout=20).status == 0


@pytest.mark.parametrize("name", ["two words", "new\nline", "a@b;c", "größe"])
def test_the_programs_file_may_have_any_name(plain_cc, calltrail, tmp_path, name):
    assert calltrail.record(plain_cc(CHAIN).rename(tmp_path / name)).tree() == CHAIN_TREE


def test_inherited_descriptors_signals_and_limits_are_passed_on(tmp_path):
    show = "grep -E '^(Sig(Ign|Blk)|Umask)' /proc/self/status; ulimit -Sn; echo nine >&9"
    setup = "trap '' INT PIPE CHLD; umask 027; ulimit -Sn 77; exec 9>&1; exec \"$@\""
    untraced = run("bash", "-c", setup, "-", "bash", "-c", show).checked()
    traced = run("bash", "-c", setup, "-", CALLTRAIL, "record", "bash", "-c", show).checked()
    assert traced.stdout == untraced.stdout


def test_closed_standard_descriptors_stay_closed(plain_cc, calltrail):
    program = plain_cc("""
        #include "hazard.h"
        int main(void) { return leaf(0) && open("/dev/null", O_RDONLY) == 0 && dup(0) == 1 &&
                                dup(0) == 2 ? 7 : 1; }
    """)
    assert run("sh", "-c", '"$@" <&- >&- 2>&-', "-", CALLTRAIL, "record", "-P", "leaf", "-P",
               "no_such_function", program).status == 7
    assert "leaf" in calltrail("report").checked().stdout


@pytest.mark.parametrize("command", ["record", "live"])
@pytest.mark.parametrize("status", [0, 1, 42, 255])
def test_the_exit_status_is_the_programs(plain_cc, calltrail, command, status):
    assert calltrail(command, plain_cc(f"int main(void) {{ return {status}; }}")).status == status


@pytest.mark.parametrize("command", ["record", "live"])
@pytest.mark.parametrize("name", ["SIGSEGV", "SIGTERM", "SIGKILL"])
def test_death_by_a_signal_is_passed_on(plain_cc, calltrail, command, name):
    program = plain_cc(f"#include <signal.h>\nint main(void) {{ raise({name}); }}")
    assert calltrail(command, program).shell_status == 128 + signal.Signals[name]


@pytest.mark.parametrize("which", ["the same", "a copy"])
def test_calltrail_can_run_inside_a_traced_program(plain_cc, calltrail, tmp_path, which):
    inner = CALLTRAIL if which == "the same" else copy_calltrail(tmp_path)
    program = plain_cc(CHAIN)
    outer = calltrail.record("-P", "main", "sh", "-c", f"{inner} record -d inner {program}")
    assert Recording(tmp_path / "inner").tree() == CHAIN_TREE
    assert [line for line in outer.result.notices.splitlines() if "traced" in line] == [
        f"calltrail: {program} is not in this recording: the calltrail that started it traced it"]


def test_library_calls_that_cannot_be_hooked_count_among_the_selected(plain_cc, calltrail,
                                                                      tmp_path):
    # A second runtime finds that the first has changed every function and every library call.
    copy_calltrail(tmp_path)
    trace = calltrail.record(plain_cc(CHAIN), env={"LD_PRELOAD": tmp_path / LIBMCOUNT.name})
    left_out, selected = re.search(r"(\d+) of (\d+) selected", trace.result.stderr).groups()
    assert left_out == selected
