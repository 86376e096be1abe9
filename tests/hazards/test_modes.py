"""The hazards in each mode that counts, hides or retracts calls inside the program."""

import re

import pytest

from support.cpus import IS_EMULATED
from support.output import without_marks
from support.process import run
from test_hazards import (SKIP_STATUS, compile_case, directives, every_build_of_every_case,
                          expected_status)

# {all} stands for the functions whose calls the case declares, and {last} for the last of them.
# A mode that names {last} shows only that one for certain.
MODES = {
    "count": "--count",
    "filtered_count": "--count -F {all}",
    "cull": "--cull",
    "outside_F": "-F {last}",
    "below_D": "-D 1 -F {all}",
    "within_D": "-D 3 -F {all}",
    "inside_N": "-N {all}",
    "retracted": "-t 100s -T {last}@trace",
    "overhead": "--overhead 1",
    "hidden_overhead": "--overhead 1 -F {last}",
}
QUICK_MODES = ("count", "below_D", "retracted")
QUICK_CASES = ("arguments|every_general_register|flags_across_calls|return_values|tail_calls|"
               "fork_in_signal_handler|signal_storm|vfork_exec|longjmp|swapcontext|"
               "throw_through_frames|death_by_kill")


def matrix():
    for case in every_build_of_every_case():
        for mode in MODES:
            is_quick = mode in QUICK_MODES and re.fullmatch(f"({QUICK_CASES})-ubuntu", case.id)
            if case.id.endswith(("-ubuntu", "-clang")) or mode in QUICK_MODES:
                yield pytest.param(*case.values, mode, id=f"{case.id}-{mode}",
                                   marks=() if is_quick else pytest.mark.slow)


def pattern_for(groups):
    return ";".join(f"^{re.escape(name)}$" for names in groups for name in names.split("+"))


def check_case_in_mode(source, build, mode, calltrail, tmp_path, selection=("-P", ".")):
    says = directives(source)
    program = compile_case(source, says, build, tmp_path)
    untraced = run(program)
    if untraced.status == SKIP_STATUS:
        pytest.skip("this CPU or kernel lacks what the case needs")
    assert untraced.shell_status == expected_status(says), f"the case is broken: {untraced}"

    expected = {names: int(count) for names, count in (word.split("=") for word in says["calls"])}
    last = list(expected)[-1]
    options = []
    for word in MODES[mode].split():
        if "{last}@" in word:
            word = ";".join(word.format(last=pattern_for([name])) for name in last.split("+"))
        options.append(word.format(all=pattern_for(expected), last=pattern_for([last])))
    if "-P" in says["options"]:
        selection = ("-P", ".")
    trace = calltrail.record(*selection, *says["options"], *options, program,
                             status=untraced.shell_status, timeout=300 if IS_EMULATED else 60)
    assert trace.result.stdout == untraced.stdout
    assert "sense" not in trace.result.stderr

    marked = trace.calls()
    calls = without_marks(marked)
    for names in [last] if "{last}" in MODES[mode] else expected:
        found = sum(calls[name] for name in names.split("+"))
        if mode == "inside_N":
            assert found == 0, names
        elif any(f"{name} [unpatched]" in marked for name in names.split("+")):
            assert mode == "overhead" and 0 < found <= expected[names], names
        elif found or names not in says["spared"]:
            assert found == expected[names], names


@pytest.mark.parametrize("source, build, mode", list(matrix()))
def test_hazard_in_mode(source, build, mode, calltrail, tmp_path):
    check_case_in_mode(source, build, mode, calltrail, tmp_path)
