"""Call counts equal those of callgrind, which watches every instruction."""

import re
from collections import Counter
from pathlib import Path

import pytest

from support.process import run
from support.programs import REAL_PROGRAMS
from support.tracer import WORKLOADS

pytestmark = pytest.mark.slow

JUMP_TO_OWN_START = re.compile(r"^\w+ <(\S+)>:\n(?:.+\n)*?.*\tj\w+ +\w+ <\1>$", re.M)


def counts_by_callgrind(program, *arguments):
    """Of the program's own functions: a library may have others of the same names."""
    run("valgrind", "--tool=callgrind", "--callgrind-out-file=callgrind.out", "--separate-recs=1",
        "--compress-strings=no", program, *arguments).checked()
    counts, latest = Counter(), {}
    lines = Path("callgrind.out").read_text()
    for key, value in re.findall(r"^(ob|cob|cfn|calls)=(.*)", lines, re.M):
        latest[key] = value
        if key == "calls" and latest.pop("cob", latest["ob"]) == str(program):
            counts[latest["cfn"]] += int(value.split()[0])
    return counts


def assert_same_counts(trace, program, *arguments):
    """Compare the functions that have a size, which the start-up code of the compiler has not."""
    symbols = run("nm", "--print-size", program).checked().stdout
    functions = {name for name in re.findall(r"^\w+ \w+ [tT] (\S+)$", symbols, re.M)
                 if name != "_start" and ".cold" not in name}
    expected = counts_by_callgrind(program, *arguments)
    found = trace.calls("--no-libcall", "--demangle", "no")
    assert sum(expected[name] > 0 for name in functions) > 200

    # callgrind counts each turn of a loop whose head is a function's first byte as a call.
    code = run("objdump", "-d", "--no-show-raw-insn", program).checked().stdout
    looping = set(JUMP_TO_OWN_START.findall(code))
    assert len(looping) < len(functions) / 100
    assert all(min(expected[name], 1) <= found[name] <= expected[name] for name in looping)
    assert {name: (found[name], expected[name]) for name in functions - looping
            if found[name] != expected[name]} == {}


def test_sqlite(plain_cc, calltrail):
    program = plain_cc(WORKLOADS / "sql.c", "-O2", "-l:libsqlite3.a", "-lm")
    assert_same_counts(calltrail.record_unchanged(program, 5000, options="-P ."), program, 5000)


def test_lua_with_errors_and_coroutines(plain_cc, calltrail):
    headers = run("pkg-config", "--cflags", "lua5.4").checked().stdout.split()
    program = plain_cc(REAL_PROGRAMS / "lua_host.c", "-O2", "-no-pie", *headers, "-l:liblua5.4.a",
                       "-lm")
    script = REAL_PROGRAMS / "errors.lua"
    trace = calltrail.record_unchanged(program, script, options="-P .")
    assert trace.counts("luaB_error", "luaB_yield") == [250, 300]
    assert_same_counts(trace, program, script)
