"""The hazards as static programs, with and without symbols, and as programs that use musl."""

import os
import re
import shutil

import pytest

from support.compiler import CC, CXX, FLAVOURS, MUSL_CC, musl_flags
from support.process import run
from test_hazards import (SKIP_STATUS, check_case, compile_case, directives, every_case,
                          expected_calls, expected_status)
from test_modes import QUICK_MODES, check_case_in_mode

MACROS = run(CC, "-E", "-dM", "-include", "features.h", "-xc", "/dev/null").stdout
GLIBC_MINOR = int(re.search(r"__GLIBC_MINOR__ (\d+)", MACROS)[1])
# As in test_hazards.BUILDS.
BUILDS = {
    "static": (CC, CXX, FLAVOURS["ubuntu"], "-static"),
    "stripped": (CC, CXX, "-O2", "-static-pie" if GLIBC_MINOR >= 27 else "-static"),
    "musl": (MUSL_CC, None, f"-O2 {musl_flags()}", ""),
    "static_musl": (MUSL_CC, None, f"-O2 {musl_flags()}", "-static"),
    "stripped_musl": (MUSL_CC, None, f"-Os {musl_flags()}", "-static"),
}
QUICK = ("every_general_register-static|longjmp-static_musl|vfork_exec-stripped_musl|"
         "throw_in_threads-stripped|unwinder_frame_addresses-(static|stripped)|"
         "dlopen_runpath-musl|tail_calls-(static-count|musl-below_D)")


def can_build(source, says, build):
    is_static, is_musl = build != "musl", "musl" in build
    return not (says["builds"] and "ubuntu" not in says["builds"]
                or build != "static" and "landing_pads" in says["needs"]
                or is_static and (says["library"] or "loader" in says["needs"])
                or is_static and is_musl and "dlopen" in says["needs"]
                or is_musl and (source.suffix == ".cpp" or "glibc" in says["needs"]))


def matrix(*builds, modes=None):
    for source, says in every_case():
        for build in builds:
            for rest in [(mode,) for mode in modes] if modes else [()]:
                name = "-".join((source.stem, build, *rest))
                marks = [] if re.fullmatch(QUICK, name) else [pytest.mark.slow]
                if can_build(source, says, build):
                    yield pytest.param(source, build, *rest, id=name, marks=marks)


@pytest.fixture(autouse=True)
def skip_without_tools(source, build):
    if build in ("static", "stripped"):
        if ("dlopen" in directives(source)["needs"]
                and os.confstr("CS_GNU_LIBC_VERSION") != f"glibc 2.{GLIBC_MINOR}"):
            pytest.skip("dlopen() in a static program needs the same glibc on the system")
        if source.stem == "own_malloc" and GLIBC_MINOR < 25:
            pytest.skip("before glibc 2.25 a static program cannot define malloc()")
    if "musl" in build and not shutil.which(MUSL_CC):
        pytest.skip(f"{MUSL_CC} is not installed")


@pytest.mark.parametrize("source, build", list(matrix("static", "musl", "static_musl")))
def test_with_symbols(source, build, calltrail, tmp_path):
    check_case(source, BUILDS[build], calltrail, tmp_path, selection=())


@pytest.mark.parametrize("source, build, mode", list(matrix("static", "musl", modes=QUICK_MODES)))
def test_in_mode(source, build, mode, calltrail, tmp_path):
    check_case_in_mode(source, BUILDS[build], mode, calltrail, tmp_path, selection=())


@pytest.mark.parametrize("source, build", list(matrix("stripped", "stripped_musl")))
def test_without_symbols(source, build, calltrail, tmp_path):
    """All of libc is traced too, and its taps are found by their code."""
    says = directives(source)
    # Beside -static-pie, these make gcc link the libraries after them dynamically.
    says["link"] = [word for word in says["link"] if not word.startswith("-static-lib")]
    program = compile_case(source, says, BUILDS[build], tmp_path)
    addresses = {words[2]: int(words[0], 16)
                 for words in map(str.split, run("nm", program).stdout.splitlines())
                 if len(words) == 3}
    run("strip", program).checked()
    untraced = run(program)
    if untraced.status == SKIP_STATUS:
        pytest.skip("this CPU or kernel lacks what the case needs")
    assert untraced.shell_status == expected_status(says), f"the case is broken: {untraced}"

    trace = calltrail.record(program, status=untraced.shell_status, timeout=60)
    assert trace.result.stdout == untraced.stdout
    assert "unwinder" not in trace.result.stderr.replace(program.name, "")

    calls = trace.calls()
    found = {names: sum(calls[f"{program.name}+{address:#x}"]
                        for address in {addresses[name] for name in names.split("+")})
             for names in expected_calls(says)
             if names not in says["spared"] and set(names.split("+")) <= set(addresses)}
    assert found == {names: expected_calls(says)[names] for names in found}
    assert found or says["spared"]
