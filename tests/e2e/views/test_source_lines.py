"""--srcline and -L work in analysis, without having been asked for while recording."""

import re
from pathlib import Path

import pytest

from support.compiler import Compiler
from support.output import mentions
from support.process import run
from support.programs import CHAIN

SOURCES = {
    "app/main.c": "int parse(int), render(int);\n\n"
                  "int main(void) { return render(parse(1)) < 0; }\n",
    "parser/parse.c": '#include "../digit.h"\nint parse(int x)\n{\n\treturn digit(x) * 1001;\n}\n',
    "digit.h": "\n\n\n\nstatic __attribute__((noinline)) int digit(int x) { return x % 1003; }\n",
    "view/render.c": "int render(int x) { return x * 1005 % 1007; }\n",
}
LINES = {"main": "main.c:3", "parse": "parse.c:2", "digit": "digit.h:5", "render": "render.c:1"}


def build(compiler="gcc", *flags):
    for name, text in SOURCES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    run(compiler, "-g", "-Wl,--build-id", *flags, *(name for name in SOURCES if name[-1] == "c"),
        "-o", "prog").checked()
    return Path("prog").resolve()


def source_lines(recording, *options):
    replay = recording.view("replay", "--srcline", *options)
    return dict(re.findall(r"(\w+)\(\).* /\* (?:\S*/)?(\S+:\d+) \*/", replay))


@pytest.mark.parametrize("how", ["gcc -O0", "gcc -O2 -gdwarf-4", "gcc -gsplit-dwarf", "clang -O2",
                                 "clang -gdwarf-4", "gcc -gz"])
def test_each_function_shows_where_it_is_defined(calltrail, how):
    assert source_lines(calltrail.record(build(*how.split()))).items() >= LINES.items()


@pytest.mark.parametrize("options, shown", [
    ("-L parse.c", "parse"),
    ("-L parser -L view", "parse digit render"),
    ("-L \\.h$", "digit"),
    ("-L render.c@hide", "main parse digit"),
])
def test_a_location_selects_the_same_while_recording_and_after(calltrail, options, shown):
    program = build()
    later = calltrail.record(program).calls(*options.split())
    at_once = calltrail.record(*options.split(), program).calls()
    assert LINES.keys() & later == LINES.keys() & at_once == set(shown.split())


def test_the_lines_outlast_the_program(calltrail):
    program = build()
    trace = calltrail.record(program)
    program.unlink()
    assert source_lines(trace).items() >= LINES.items()


def test_a_rebuilt_program_does_not_lend_its_lines(tmp_path, calltrail):
    trace = calltrail.record(build("gcc", "-g0"))
    Compiler(tmp_path)(CHAIN, "-g", "-Wl,--build-id")
    assert "main" not in source_lines(trace)


def test_with_syms_adds_the_lines_of_a_stripped_program(calltrail):
    program = build()
    Path("symbols").mkdir()
    run("objcopy", "--only-keep-debug", program, "symbols/prog.debug").checked()
    run("strip", program).checked()
    trace = calltrail.record(program)
    assert source_lines(trace, "--with-syms", "symbols").items() >= LINES.items()


def test_a_location_without_debug_information_gets_a_notice(calltrail):
    trace = calltrail.record(build("gcc", "-g0"))
    assert mentions(calltrail("replay", "-d", trace.path, "-L", "parse.c").stderr, "parse.c", "-g")
