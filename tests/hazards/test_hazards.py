"""Each case behaves traced as it does untraced, and its trace holds exactly the calls it made.

doc/testing.md explains the directives in a case's header comment.
"""

import re
import shlex
import signal
from collections import defaultdict

import pytest

from support import compiler
from support.compiler import BRANCH_PROTECTION, CC, CPU, CXX, FLAVOURS, HAZARD_CASES
from support.cpus import IS_EMULATED
from support.output import parse_replay, with_callers, without_repeats
from support.process import run

SKIP_STATUS = 77
DIRECTIVES = ("calls", "nests", "status", "builds", "flags", "link", "library", "libflags",
              "gccflags", "options", "spared", "cpu", "needs")

# name: C compiler, C++ compiler, flags, flags for the executable alone
BUILDS = {
    "O0": (CC, CXX, "-O0", ""),
    "ubuntu": (CC, CXX, FLAVOURS["ubuntu"], "-fPIE -pie"),
    "clang": ("clang", "clang++", f"-O2 {BRANCH_PROTECTION}", ""),
    "Os": (CC, CXX, "-Os -fno-plt", "-no-pie"),
}


def directives(source):
    says = {key: [] for key in DIRECTIVES}
    header = source.read_text().partition("\n#")[0]
    for key, words in re.findall(rf"^// ([a-z]+)(?: on {CPU})?: (.*)$", header, re.M):
        says[key] += shlex.split(words)
    return says


def every_case():
    for source in sorted([*HAZARD_CASES.glob("*/*.c"), *HAZARD_CASES.glob("*/*.cpp")]):
        says = directives(source)
        if CPU in (says["cpu"] or [CPU]):
            yield source, says


def every_build_of_every_case():
    for source, says in every_case():
        for build in says["builds"] or BUILDS:
            yield pytest.param(source, build, id=f"{source.stem}-{build}")


def compile_case(source, says, build, folder):
    cc, cxx, flags, executable_flags = BUILDS.get(build, build)
    command = [cxx if source.suffix == ".cpp" else cc, source, *flags.split(), *says["flags"]]
    command += says["gccflags"] * ("clang" not in cc)
    for name in says["library"]:
        compiler.build(*command, "-fPIC", "-shared", "-DLIBRARY", f"-DLIB_{name}",
                       *says["libflags"], output=folder / f"lib{name}.so")
    search = ["-L.", "-Wl,--enable-new-dtags,-rpath,$ORIGIN"] if says["library"] else []
    compiler.build(*command, *executable_flags.split(), *search, *says["link"],
                   output=folder / source.stem)
    return folder / source.stem


def expected_status(says):
    status = says["status"][0] if says["status"] else "0"
    return 128 + signal.Signals[status] if status.startswith("SIG") else int(status)


def expected_calls(says):
    assert says["calls"], "the case declares no calls"
    return {names: int(count) for names, count in (word.split("=") for word in says["calls"])}


def nearest_named_callers(replay, named):
    found = defaultdict(set)
    for call, callers in with_callers(parse_replay(without_repeats(replay))):
        if call.text in named:
            names = (caller.text for caller in reversed(callers) if caller.text in named)
            found[call.text].add(next(names, "(top)"))
    return found


def check_case(source, build, calltrail, tmp_path, *options, link=(), selection=("-P", ".")):
    says = directives(source)
    says["link"] += link
    program = compile_case(source, says, build, tmp_path)
    untraced = run(program)
    if untraced.status == SKIP_STATUS:
        pytest.skip("this CPU or kernel lacks what the case needs")
    assert untraced.shell_status == expected_status(says), f"the case is broken: {untraced}"

    if "-P" in says["options"]:
        selection = ("-P", ".")
    trace = calltrail.record(*selection, *says["options"], *options, program,
                             status=untraced.shell_status, timeout=300 if IS_EMULATED else 60)
    assert trace.result.stdout == untraced.stdout

    expected = expected_calls(says)
    calls = trace.calls()
    for function in says["spared"]:
        if not calls[function]:
            assert f"{function}:" in calltrail("patches", program).stdout
            assert function in trace.view("info")
            assert trace.result.notices
            expected[function] = 0
    assert {names: sum(calls[name] for name in names.split("+")) for names in expected} == expected

    if says["nests"]:
        callers = defaultdict(set)
        for caller, callee in (pair.split(">") for pair in says["nests"]):
            callers[callee].add(caller)
        named = set(expected).union(callers, *callers.values())
        found = nearest_named_callers(trace.view("replay", "--no-args"), named)
        assert {callee: found[callee] for callee in callers} == callers


@pytest.mark.parametrize("source, build", list(every_build_of_every_case()))
def test_hazard(source, build, calltrail, tmp_path):
    check_case(source, build, calltrail, tmp_path)


# These options have handlers of their own, which must keep registers and bear signals as well.
OTHER_HANDLERS = {"values": "-A .@arg1,arg2/i32,arg6/i8 -R .@retval", "untimed": "--clock=none"}
ABOUT_HANDLERS = ("arguments|cet_rules|every_general_register|flags_across_calls|return_values|"
                  "fork_in_signal_handler|profiler_signal_unwinds|signal_storm|timer_jumps_out|"
                  "tail_calls|vfork_exec")


@pytest.mark.parametrize("handlers", OTHER_HANDLERS)
@pytest.mark.parametrize("source, build", [
    case for case in every_build_of_every_case()
    if re.fullmatch(f"({ABOUT_HANDLERS})-ubuntu", case.id)
])
def test_other_handlers(source, build, handlers, calltrail, tmp_path):
    check_case(source, build, calltrail, tmp_path, *OTHER_HANDLERS[handlers].split())
