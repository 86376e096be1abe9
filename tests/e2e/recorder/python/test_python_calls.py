"""Which of a Python program's calls are shown, under what names, and with what values."""

import json
import re
from pathlib import Path

import pytest

from support.output import mentions, parse_replay, tree, without_marks
from support.process import run
from support.runtimes.pythons import DEBIAN, script

MAIN = "__main__.<module>"
SHOP = """
    import json, os, mymod
    class Worker:
        """ + '"""\n    def decoy(): pass\n    """' + """
        @staticmethod
        def run(
    size=1):
            def inner(): return os.getpid()
            inner()
    def parse():
        mymod.helper()
        json.dumps([object], default=describe)
        [].append(1)
    def describe(thing): return 1
    def main():
        parse()
        Worker.run()
        print("done")
    main()
"""
FIB = """
    def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
    def main(): return fib(%d), len("")
    main()
"""


@pytest.fixture
def shop():
    script("def helper(): pass", "app/mymod.py")
    return script(SHOP, "app/main.py")


def lines_of(trace):
    return [line.strip() for line in trace.view("replay", "-f", "none", "--no-event").splitlines()]


def test_the_program_and_its_calls_into_libraries_are_shown(python, calltrail, shop):
    trace = calltrail.record_unchanged(python, shop)
    assert trace.tree() == tree("""
        main
          parse
            mymod.helper
            json.dumps
              describe
            list.append
          Worker.run
            Worker.run.<locals>.inner
              posix.getpid
          builtins.print
    """)
    assert {path.split(";")[0] for path in trace.paths()} == {MAIN}
    assert trace.result.notices == ""
    assert re.search(r"helper.*mymod\.py:1", trace.view("replay", "--srcline"))
    assert "lookup" not in trace.view("replay") + trace.view("report")


def test_library_options(python, calltrail, shop):
    assert calltrail.record("--no-libcall", python, shop).tree() == tree("""
        main
          parse
            mymod.helper
            describe
          Worker.run
            Worker.run.<locals>.inner
    """)
    nested = calltrail.record("-l", python, shop)
    assert f"{MAIN};main;parse;json.dumps;json.encoder.JSONEncoder.encode" in nested.paths()
    assert parse_replay(nested.view("replay"))[0].text == MAIN
    assert not nested.calls()["malloc"]


def test_p_shows_a_librarys_function_and_u_spares_one(python, calltrail, shop):
    trace = calltrail.record("-P", "JSONEncoder.encode$", "-U", "parse", python, shop)
    assert f"{MAIN};main;json.dumps;json.encoder.JSONEncoder.encode" in trace.paths()
    assert trace.counts("parse", "mymod.helper", "describe") == [0, 1, 1]
    assert trace.result.notices == ""


def test_a_script_runs_by_its_first_line_and_through_a_link(python, calltrail, shop):
    shop.write_text(f"#!/usr/bin/env {python}\n{shop.read_text()}")
    shop.chmod(0o755)
    Path("link").symlink_to(shop)
    assert calltrail.record("--no-libcall", "./link").counts("mymod.helper", "parse") == [1, 1]


def test_a_package_is_the_program_wherever_it_is_installed(python, calltrail):
    script("def start(): pass\nstart()", "lib/site-packages/pkg/__init__.py")
    script("import other, pkg\npkg.start(), other.outer()", "lib/site-packages/pkg/__main__.py")
    script("def outer(): inner()\ndef inner(): pass", "lib/site-packages/other.py")
    trace = calltrail.record(python, "-Wignore", "-Bm", "pkg",
                             env={"PYTHONPATH": Path("lib/site-packages").resolve()})
    assert trace.counts("pkg.start", "other.outer", "other.inner", MAIN) == [2, 1, 0, 1]


def test_a_venv_in_the_scripts_folder_is_library(python, calltrail):
    run(python, "-m", "venv", "--without-pip", "env").checked()
    packages = next(Path("env/lib").glob("*/site-packages"))
    script("def outer(): inner()\ndef inner(): pass", f"{packages}/other.py")
    trace = calltrail.record("env/bin/python", "-I", script("import other\nother.outer()"))
    assert trace.counts("other.outer", "other.inner") == [1, 0]

    script("import other\ndef serve(): other.outer()", "site_code.py")
    command = script(f"#!{Path.cwd()}/env/bin/python\nimport sys\nsys.path.append('.')\n"
                     "import site_code\nsite_code.serve()", "env/bin/server")
    command.chmod(0o755)
    assert calltrail.record("--no-libcall", command).counts("site_code.serve") == [1]


def test_a_resumption_is_no_call_and_an_exception_unwinds(python, calltrail):
    trace = calltrail.record(python, script("""
        def numbers():
            yield 1
            yield 2
        def fail(): abs("")
        def main():
            for _ in numbers(): pass
            try: fail()
            except TypeError: pass
        main()
    """))
    assert [re.findall(r"[\w.]+", line) for line in lines_of(trace)[2:-2]] == [
        ["numbers", "suspended"], ["numbers", "resumed", "suspended"], ["numbers", "resumed"],
        ["fail"], ["builtins.abs", "unwound"], ["fail", "unwound"]]
    assert trace.counts("numbers", "fail") == [1, 1]


def test_coroutines_count_once_however_they_end(python, calltrail):
    trace = calltrail.record_unchanged(python, script("""
        import asyncio
        def step(): pass
        async def leaf():
            await asyncio.sleep(0)
            step()
        async def job(): await leaf()
        async def wait(): await asyncio.Event().wait()
        async def guard():
            try: await wait()
            finally: step()
        async def main():
            waiting = asyncio.ensure_future(guard())
            await asyncio.gather(job(), job(), job())
            waiting.cancel()
            await asyncio.wait([waiting])
        asyncio.run(main())
    """))
    assert trace.counts("main", "job", "leaf", "step", "guard", "wait") == [1, 3, 3, 4, 1, 1]
    assert {path for path in trace.paths() if path.endswith("step")} == {
        f"{MAIN};asyncio.runners.run;job;leaf;step", f"{MAIN};asyncio.runners.run;guard;step"}


def test_values_are_read_without_running_the_programs_code(python, calltrail):
    trace = calltrail.record_unchanged(python, script(r"""
        class Loud(int):
            def __repr__(self): print("ran")
            __str__ = __index__ = __repr__
        def take(a, b, c, d, e, f, g, *rest, last):
            return lambda: a
        def give(a, b): return b
        take(-7, 1.5, "é\n\x1b", b"\0\xff", None, True, Loud(), 0, last=-10**30)
        give(0, "x" * 20), give(0, 255)
    """), options="-A take -R take;give -A give@arg2/x --string-size=16")
    assert [line for line in lines_of(trace) if line.startswith(("take", "give"))] == [
        r'take(-7, 1.500000, "é\n\x1b", b"\0\xff", None, True, <Loud>, '
        f'{-10**30}, <tuple>) = <function>;',
        f'give("{"x" * 16}...") = "{"x" * 16}...";', "give(0xff) = 255;"]


@pytest.mark.parametrize("options, expected", [
    ("-F main -D 2", [1, 1, 1]), ("-N fib", [1, 0, 1]), ("-F fib@if:arg1==2", [0, 34 * 3, 0]),
    ("--count", [1, 177, 1]), ("--count -N builtins.len", [1, 177, 0]),
    ("--clock=none", [1, 177, 1])])
def test_filters_and_modes(python, calltrail, options, expected):
    rows = calltrail.record(*options.split(), python, script(FIB % 10)).rows()
    assert [rows.get(name, {"calls": 0})["calls"]
            for name in ("main", "fib", "builtins.len")] == expected


def test_slower_names_the_callers(python, calltrail):
    program = script("import time\ndef nap(): time.sleep(0.05)\ndef main(): nap()\nmain()")
    printed = calltrail("slower", "-t", "40ms", "--stack", python, program).checked().stdout
    assert re.search(rf"nap\(\)\s+from main\s+from {MAIN}", printed)


def test_exports_keep_the_names(python, calltrail):
    trace = calltrail.record("-a", python, script(FIB % 3))
    events = json.loads(trace.view("dump", "--chrome"))["traceEvents"]
    assert {MAIN, "fib", "builtins.len"} <= {event.get("name") for event in events}
    assert f"{MAIN};main;fib" in trace.view("dump", "--flame-graph", "--sample-time=1ns",
                                            "--compensate=no")


def test_a_place_that_calls_a_builtin_later_is_still_heard(python, calltrail):
    trace = calltrail.record(python, script("""
        def size(x): pass
        def other(x): pass
        def by_name(): size("")
        def by_local(f): f(""), other
        for _ in range(200): by_name(), by_local(other)
        size = len
        for _ in range(5): by_name(), by_local(repr)
    """))
    assert trace.counts("size", "other", "builtins.len", "builtins.repr") == [200, 200, 5, 5]


def test_code_at_a_reused_address_gets_its_own_name(python, calltrail):
    trace = calltrail.record(python, script("""
        for number in range(50):
            exec(f"def made_{number}(): pass\\nmade_{number}()", {"__name__": "__main__"})
    """))
    assert trace.counts(*(f"made_{number}" for number in range(50))) == [1] * 50


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_threads_and_workers(python, calltrail, method):
    script("def leaf(): pass", "app/mymod.py")
    trace = calltrail.record(python, script(f"""
        import multiprocessing, os, threading, mymod
        def work():
            for _ in range(100): mymod.leaf()
        if __name__ == "__main__":
            for make in multiprocessing.get_context("{method}").Process, threading.Thread:
                workers = [make(target=work) for _ in range(2)]
                [worker.start() for worker in workers], [worker.join() for worker in workers]
            os._exit(3)
    """, "app/main.py"), status=3)
    assert trace.counts("work", "mymod.leaf", "posix._exit") == [4, 400, 1]


NATIVE = """
    #include "hazard.h"
    KEEP void inner(void (*back)(void)) { back(); NO_TAIL_CALL(); }
    KEEP void outer(void (*back)(void)) { inner(back); NO_TAIL_CALL(); }
    void in_thread(void *(*back)(void *))
    {
        pthread_t thread;
        pthread_create(&thread, NULL, back, NULL), pthread_join(thread, NULL);
    }
"""
CALLING_BACK = """
    import ctypes, sys
    library = ctypes.CDLL(sys.argv[1])
    outer, in_thread = library.outer, library.in_thread
    def leaf(): pass
    def back(): leaf()
    pointer = ctypes.CFUNCTYPE(None)(back)
    def main(): outer(pointer)
    main()
    in_thread(pointer)
"""


@pytest.mark.parametrize("options", ["", "-F main", "-e"])
def test_native_and_python_calls_nest_both_ways(python, plain_cc, calltrail, options):
    library = plain_cc.library(NATIVE, name="libnative.so")
    trace = calltrail.record("-P", ".@libnative", *options.split(), python, script(CALLING_BACK),
                             library)
    assert trace.tree() == "main\n  outer\n    inner\n      back\n        leaf"
    assert trace.counts("leaf") == [1 if "-F" in options else 2]


def test_p_adds_the_interpreters_functions(python, calltrail):
    trace = calltrail.record("-P", "^_?Py(Eval|Object|_call)|^call_", "-F", "main", python, "-S",
                             script(FIB % 6))
    assert trace.counts("main", "fib") == [1, 25]
    assert any(name.startswith(("Py", "_Py", "call_")) for name in trace.calls())
    assert not re.search(r"(main|fib)\b.*unwound", trace.view("replay"))


def test_an_embedded_python_shows_its_host_too_and_may_start_again(python, plain_cc, calltrail):
    if python != DEBIAN:
        pytest.skip("only Debian's has a libpython")
    program = plain_cc("""
        void Py_Initialize(void), Py_Finalize(void), PyRun_SimpleString(const char *);
        void once(void)
        {
            Py_Initialize(), PyRun_SimpleString("def f(): pass\\nf()"), Py_Finalize();
        }
        int main(void) { once(), once(); }
    """, f"-l{python.resolve().name}")
    trace = calltrail.record(program)
    assert f"main;once;PyRun_SimpleString;{MAIN};f" in trace.paths()
    assert trace.counts("f") == [2]


def test_an_unknown_version_runs_and_is_named(plain_cc, calltrail):
    program = plain_cc("""
        const unsigned long Py_Version = 0x036300f0;
        void Py_InitializeEx(void) {}
        void PyEval_EvalCode(void) {}
        int main(void) { PyEval_EvalCode(); }
    """, "-rdynamic", name="python3.99")
    trace = calltrail.record_unchanged(program)
    assert mentions(trace.result.notices, "Python 3.99", "not traced")
    assert trace.counts("PyEval_EvalCode") == [1]


@pytest.mark.timing
def test_the_budget_is_kept(python, calltrail):
    program = script("""
        import time
        def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
        def once():
            start = time.thread_time()
            fib(20)
            return time.thread_time() - start
        def main(): print(sorted(once() for _ in range(600))[300])
        main()
    """)
    trace = calltrail.record("--overhead=10", python, program)
    assert float(trace.result.stdout) < 1.7 * float(run(python, program).stdout)
    assert {"fib [counted]", "fib [unpatched]"} & set(trace.calls())
    assert without_marks(trace.calls())["main"] == 1
    assert trace.counts("once") == [600] or "only part of the time" in trace.result.notices
    assert all(path.split(";").count(name) <= 1
               for path in trace.paths() for name in (MAIN, "main", "once"))
