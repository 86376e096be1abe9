"""symbolize names addresses of files, processes, recordings and the kernel."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from support.addresses import addresses_in_functions, symbols_of
from support.compiler import CPU, Compiler
from support.output import mentions
from support.process import Process, run
from support.tracer import CALLTRAIL, ROOT, WORKLOADS

NESTED = r"""#include "hazard.h"
    static inline __attribute__((always_inline)) void inner(void)
    {
        __asm__ volatile("spot: nop");
    }
    static inline __attribute__((always_inline)) void middle(void) { inner(); }
    KEEP void outer(void)
    {
        middle();
    }
    int main(int argc, char **argv)
    {
        outer();
        printf("%p %p %p ready\n", outer, qsort, dlsym(0, "gettimeofday"));
        fflush(stdout);
        return argc > 1 ? pause() : 0;
    }
"""


@pytest.fixture
def program(plain_cc):
    return plain_cc(NESTED, "-g")


def spot_in(program):
    return int(re.search(r"(\w+) t spot", run("nm", program).stdout)[1], 16)


def answers(calltrail, *words, stdin=""):
    output = calltrail("symbolize", "--format=json", *words, stdin=stdin).checked().stdout
    return [json.loads(line) for line in output.splitlines()]


def names(calltrail, *words):
    return [answer["name"] for answer in answers(calltrail, *words)]


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -gdwarf-4", "-O2 -gsplit-dwarf"])
def test_an_address_has_its_function_line_and_inlined_calls(plain_cc, calltrail, flags):
    program = plain_cc(NESTED, "-g", *flags.split())
    spot, start = spot_in(program), symbols_of(program)["outer"][0]
    indent = " " * len(f"{spot:#x}: ")
    assert calltrail("symbolize", "--elf", program, hex(spot)).stdout.splitlines() == [
        f"{spot:#x}: outer @ {start:#x}+{spot - start:#x} {program}.c:9",
        f"{indent}middle {program}.c:6 [inlined]",
        f"{indent}inner {program}.c:4 [inlined]",
    ]


def test_json_says_the_same(program, calltrail):
    spot, start = spot_in(program), symbols_of(program)["outer"][0]
    file = f"{program}.c"
    assert answers(calltrail, "--elf", program, hex(spot)) == [{
        "address": hex(spot), "name": "outer", "start": hex(start), "offset": spot - start,
        "module": str(program), "file": file, "line": 9,
        "inlined": [{"name": "middle", "file": file, "line": 6},
                    {"name": "inner", "file": file, "line": 4}],
    }]


def test_addresses_come_from_stdin_as_people_save_them(program, calltrail):
    start = symbols_of(program)["main"][0]
    typed = f"\ufeff{start:#x}\r\n\r\n  {start:X}\t{start:#X}\n\n{start:016x}"
    assert [each["name"] for each in answers(calltrail, "--elf", program, stdin=typed)] == [
        "main"] * 4


def test_each_answer_is_given_before_the_next_question(program):
    with subprocess.Popen([CALLTRAIL, "symbolize", "--elf", program], text=True, bufsize=1,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        for name in ("main", "outer"):
            print(hex(symbols_of(program)[name][0]), file=child.stdin)
            assert f" {name} @ " in child.stdout.readline()


def test_an_address_past_the_last_symbol_has_no_name(program, calltrail):
    assert calltrail("symbolize", "--elf", program, "3f9b5dc0", "0").stdout == (
        "0x3f9b5dc0: ?\n0x0: ?\n")


def test_a_stripped_function_is_named_by_its_start(program, calltrail):
    start = symbols_of(program)["main"][0]
    run("strip", program).checked()
    assert calltrail("symbolize", "--elf", program, hex(start + 3)).stdout == (
        f"{start + 3:#x}: prog+{start:#x} @ {start:#x}+0x3\n")


@pytest.mark.parametrize("words, stdin, complaint", [
    (["--elf", "prog", "main"], "", "'main' is no address"),
    (["--elf", "prog"], "-5", "'-5' is no address"),
    (["--elf", "prog"], "1" * 17, "no address"),
    (["--elf", "prog"], "1" * 200000, "no address"),
    (["--elf", "prog"], "1\x002\x00", "NUL"),
    (["--elf", "prog.c", "0"], "", "not an ELF file"),
    (["-p", "2147483647", "0"], "", "no process 2147483647"),
    (["-d", "absent", "0"], "", "absent does not exist"),
    (["0"], "", "one of --elf"),
    (["--elf", "prog", "--kernel", "0"], "", "one of --elf"),
], ids=range(10))
def test_bad_input_is_refused(program, calltrail, words, stdin, complaint):
    result = calltrail("symbolize", *words, stdin=stdin)
    assert result.status == 1 and mentions(result.stderr, complaint)


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_process_is_named_even_after_its_file_is_deleted(plain_cc, calltrail, linker):
    program = plain_cc(NESTED, "-g", linker=linker)
    with Process(program, "wait") as process:
        process.wait_for_output("ready")
        program.unlink()
        own, libc, vdso = answers(calltrail, "-p", process.pid, *process.stdout.split()[:3])
    first_line = {"x86_64": 8, "aarch64": 9}[CPU]  # where a leaf has no prologue
    assert (own["name"], own["module"], own["line"]) == ("outer", str(program), first_line)
    assert libc["name"] == "qsort"
    assert "gettimeofday" in vdso["name"] and vdso["module"] == "[vdso]"


def test_generated_code_is_named_from_its_perf_map(calltrail):
    script = """
        function busyLoop(n) { let s = 0; for (let i = 0; i < n; i++) s += i % 7; return s; }
        for (let i = 0; i < 300; i++) busyLoop(1e5);
        console.log("ready"); setTimeout(() => {}, 1e5);
    """
    with Process("node", "--perf-basic-prof", "-e", script) as node:
        perf_map = Path(f"/tmp/perf-{node.pid}.map")
        try:
            node.wait_for_output("ready")
            start, name = re.findall(r"^(\w+) \w+ (.*busyLoop.*)$", perf_map.read_text(), re.M)[-1]
            [answer] = answers(calltrail, "-p", node.pid, hex(int(start, 16) + 5))
        finally:
            perf_map.unlink(missing_ok=True)
    assert (answer["name"], answer["offset"], answer["module"]) == (name, 5, "[jit]")


def test_kernel_addresses_are_named_or_said_to_be_hidden(calltrail):
    found = re.search(r"^(\w+) T schedule$", Path("/proc/kallsyms").read_text(), re.M)
    if not int(found[1], 16):
        assert mentions(calltrail("symbolize", "--kernel", "0").stderr, "kptr_restrict")
        return
    assert names(calltrail, "--kernel", hex(int(found[1], 16) + 1), "ffffffffffffff80",
                 "fffffffffffffe00", "400000") == ["schedule", None, None, None]


def test_a_recording_names_its_addresses_with_or_without_the_binary(program, calltrail):
    trace = calltrail.record(program)
    start = int(trace.result.stdout.split()[0], 16)
    spot = hex(start + spot_in(program) - symbols_of(program)["outer"][0])
    [answer] = answers(calltrail, "-d", trace.path, spot)
    assert (answer["name"], answer["line"], len(answer["inlined"])) == ("outer", 9, 2)
    program.unlink()
    assert names(calltrail, "-d", trace.path, spot, "10") == ["outer", None]


def build_cxx(folder):
    # With DWARF 5, addr2line 2.40 takes some lines of a header for the main file's.
    return Compiler(folder)(WORKLOADS / "patterns.cpp", "-O1", "-gdwarf-4")


def build_rust(folder):
    # rustc builds for the host, whichever CPU the first cc on the path is for.
    run("rustc", "-g", "-O", "-Clinker=/usr/bin/cc", ROOT / "tests/real/programs/panics.rs",
        "-o", "panics").checked()
    return folder / "panics"


def frames_by_addr2line(binary, addresses):
    """For each address, the name and place of each frame, outermost first."""
    output = run("addr2line", "-afi", "-e", binary, stdin="\n".join(addresses)).checked().stdout
    for block in re.split(r"^0x\w+\n", output, flags=re.M)[1:]:
        frames = re.findall(r"(.*)\n(.*):(\d+|\?).*\n", block)[::-1]
        yield [(name, place(file, int(line.replace("?", "0")))) for name, file, line in frames]


def place(file, line):
    return (os.path.normpath(file), line) if line else None


@pytest.mark.parametrize("build", [build_cxx, build_rust])
def test_ten_thousand_addresses_agree_with_addr2line(tmp_path, calltrail, build):
    binary = build(tmp_path)
    addresses, symbols = addresses_in_functions(binary, 10000), symbols_of(binary)
    ours = answers(calltrail, "--elf", binary, "--demangle=no", stdin="\n".join(addresses))
    assert len(ours) == 10000 and sum(bool(answer["inlined"]) for answer in ours) > 3000
    for answer, theirs in zip(ours, frames_by_addr2line(binary, addresses), strict=True):
        frames = [(frame["name"], place(frame.get("file"), frame.get("line")))
                  for frame in (answer, *answer["inlined"])]
        if len(theirs) > 1 and not frames[-1][0].startswith("_Z") and theirs[-1][0] in symbols:
            # addr2line gives an inlined function without a linkage name its host's symbol.
            theirs[-1] = (frames[-1][0], theirs[-1][1])
        assert frames[1:] == theirs[1:] and frames[0][1] == theirs[0][1], answer
        # Of a function's names we give the symbol's, which may be a clone's or an alias.
        assert (theirs[0][0] in answer["name"]
                or symbols[theirs[0][0]] == symbols[answer["name"]]), answer
