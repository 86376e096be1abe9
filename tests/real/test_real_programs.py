"""Real programs print and end under `-P .` as they do untraced."""

import re
import shutil
from pathlib import Path

import pytest

from support.output import mentions
from support.process import run
from support.programs import CHAIN, REAL_PROGRAMS
from support.tracer import ROOT, WORKLOADS

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples" / "words.c"
EVERY_MODULE = "-P .@."
PYTHON = "/usr/bin/python3"


def total(trace):
    assert trace.is_whole()
    return sum(trace.calls().values())


@pytest.mark.parametrize("options", ["-P .", "-P . -P .@libc", EVERY_MODULE + " -l", "-P . -e"])
def test_bash(calltrail, options):
    trace = calltrail.record_unchanged("bash", REAL_PROGRAMS / "functions.bash", options=options,
                                       status=5)
    assert trace.calls()["command_substitute"] == 40


@pytest.mark.parametrize("options", ["-P .", EVERY_MODULE])
def test_git_log(calltrail, monkeypatch, options):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init").checked()
    for number in range(20):
        Path("file").write_text("".join(f"{line * number}\n" for line in range(50)))
        run(*git, "add", "file").checked()
        run(*git, "commit", "-m", f"Multiply by {number}").checked()
    trace = calltrail.record_unchanged("git", "log", "--patch", "--stat", "--graph",
                                       options=options)
    assert total(trace) > 10_000


def test_make_driving_gcc(calltrail):
    shutil.copy(EXAMPLE, ".")
    shutil.copy(WORKLOADS / "fib.c", ".")
    Path("Makefile").write_text("CC = gcc\nCFLAGS = -O2\nall: words fib\n\tcksum $^; ./words\n")
    trace = calltrail.record_unchanged("make", "-B", "-j2", options="-P .")
    assert trace.calls()["toplev::main"] == 2
    assert total(trace) > 1_000_000


@pytest.mark.parametrize("level", ["0", "3"])
def test_rust_with_threads_and_caught_panics(calltrail, level):
    run("rustc", f"-Copt-level={level}", REAL_PROGRAMS / "panics.rs").checked()
    trace = calltrail.record_unchanged("./panics", options="-P .", status=101,
                                       env={"RUST_BACKTRACE": 1})
    assert trace.counts("panics::risky") == [120]
    assert "panics::risky" in trace.result.stderr


def test_node(calltrail):
    # Some builds of node are a thin shell over libnode.
    trace = calltrail.record_unchanged("node", REAL_PROGRAMS / "busy.js", status=3,
                                       options="-P . -P .@libnode")
    assert trace.counts("node::Start") == [1]
    assert total(trace) > 1_000_000


def test_clang_with_all_of_llvm(calltrail):
    trace = calltrail.record_unchanged("clang", "-O2", "-S", "-o-", EXAMPLE, options="-P .@libLLVM")
    assert trace.counts("llvm::AsmPrinter::doFinalization") == [1]
    assert total(trace) > 100_000


def test_ruby(calltrail):
    trace = calltrail.record_unchanged("ruby", "--disable-gems", REAL_PROGRAMS / "collect.rb",
                                       options="-P . -P .@libruby")
    assert trace.counts("ruby_run_node") == [1]


def test_luajit_with_its_own_unwinder(plain_cc, calltrail):
    flags = run("pkg-config", "--cflags", "--libs", "luajit").checked().stdout.split()
    program = plain_cc("""
        #include <lauxlib.h>
        #include <lualib.h>
        int main(int argc, char **argv)
        {
            lua_State *lua = luaL_newstate();
            luaL_openlibs(lua);
            return luaL_dofile(lua, argv[1]);
        }
    """, *flags)
    trace = calltrail.record_unchanged(program, REAL_PROGRAMS / "errors.lua",
                                       options="-P . -P .@libluajit")
    assert trace.counts("lua_error") == [250]


@pytest.mark.parametrize("link, options", [
    ("-ljemalloc", "-P . -P .@libjemalloc"), ("-l:libjemalloc_pic.a", "-P ."),
    ("-ljemalloc", EVERY_MODULE), ("-lc", "-P . -P .@libc"), ("-lc", EVERY_MODULE + " -l"),
])
def test_allocators(plain_cc, calltrail, link, options):
    program = plain_cc(REAL_PROGRAMS / "allocate.cpp", "-O2", "-Wl,--no-as-needed", link)
    trace = calltrail.record_unchanged(program, options=options)
    assert trace.counts("fill", "__cxa_throw") == [200, 100]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_address_sanitizer_stays_quiet_and_still_finds_a_bug(plain_cc, calltrail, compiler):
    program = plain_cc(REAL_PROGRAMS / "allocate.cpp", "-O1", "-g", "-fsanitize=address",
                       compiler=compiler)
    # Older sanitizers fail now and then on kernels that randomise addresses more widely.
    fixed = ("setarch", "-R", program)
    quiet = calltrail.record_unchanged(*fixed, options="-P .")
    assert quiet.counts("fill") == [200]
    assert "Sanitizer" not in quiet.result.stderr
    caught = calltrail.record_unchanged(*fixed, "bug", options="-P .", status=1)
    assert mentions(caught.result.stderr, "heap-use-after-free", r"#0 \S+ in read_freed",
                    r"#\d \S+ in main")


def test_libc_shows_what_a_library_call_does(plain_cc, calltrail):
    trace = calltrail.record_unchanged(plain_cc(CHAIN), options="-P . -P .@libc")
    assert re.search(r"^ {6}\w*puts\n(?: {8}.*\n)* {8,}\w*malloc$", trace.tree(), re.M)


def test_python_over_libpython_shows_python_until_p_asks_for_more(plain_cc, calltrail):
    version = run(PYTHON, "-c", "import sys; print('%d.%d' % sys.version_info[:2], end='')").stdout
    program = plain_cc("""
        int Py_BytesMain(int, char **);
        int main(int argc, char **argv) { return Py_BytesMain(argc, argv); }
    """, f"-lpython{version}")
    command = (program, "-I", "-c", "print(sum(range(100)))")
    assert calltrail.record_unchanged(*command).calls() == {
        "__main__.<module>": 1, "builtins.sum": 1, "builtins.print": 1}
    assert total(calltrail.record_unchanged(*command, options="-P .@libpython")) > 100_000


@pytest.mark.parametrize("module", [
    "ctypes", "signal", "threading", "thread", "faulthandler", "fork1", "exceptions", "generators",
    "gc", "struct", "mmap", "select",
])
def test_cpythons_own_tests(calltrail, module):
    def verdicts(result):
        return re.findall(r"^(?:Ran \d+ tests?|OK.*|FAILED.*|(?:FAIL|ERROR): .*)", result.stdout,
                          re.M)

    # The stress tests count how many signals arrive in a given time, and the others only sleep.
    skipped = [f"--ignore={name}" for name in ("*StressTest*", "*SiginterruptTest*")]
    command = (PYTHON, "-I", "-m", "test", "-v", *skipped, f"test_{module}")
    untraced = run(*command, timeout=300)
    trace = calltrail.record("-P", ".", *command, status=None, timeout=600)
    assert verdicts(trace.result) == verdicts(untraced) != []
    assert trace.result.status == untraced.status
    assert total(trace) > 1_000_000
