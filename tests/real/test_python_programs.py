"""Python's own functions, in CPython's test suite and in real programs."""

import http.client
import pstats
import re
import threading
from collections import Counter
from pathlib import Path

import pytest

from support.attaching import attached, running
from support.kernel import folded_samples, lacks_perf, samples_in
from support.output import without_marks
from support.process import run
from support.runtimes.pythons import DEBIAN, NO_CONDA, conda_python, script
from support.tracer import BUILD

pytestmark = pytest.mark.slow

NEW_SUITE = BUILD / "python-tests/root/usr/lib/python3.14/test"


@pytest.fixture(params=["debian", "3.14"])
def main_python(request):
    path = DEBIAN if request.param == "debian" else conda_python(request.param)
    if not path.exists():
        pytest.skip(NO_CONDA)
    return path


@pytest.mark.parametrize("modules", [
    "generators coroutines asyncgen yield_from contextlib exceptions", "threading",
    "sys_settrace sys_setprofile cprofile profile bdb",
    "asyncio.test_queues asyncio.test_timeouts asyncio.test_locks asyncio.test_runners"])
def test_cpythons_suite_has_the_same_results(main_python, calltrail, modules):
    def verdicts(result):
        return re.findall(r"^(?:Ran \d+ tests?|OK.*|FAILED.*|(?:FAIL|ERROR): .*)", result.stdout,
                          re.M)

    suite = Path(f"/usr/lib/{DEBIAN.resolve().name}/test") if main_python == DEBIAN else NEW_SUITE
    if not suite.exists():
        pytest.skip("make test-slow takes the suite of 3.14 from Debian unstable")
    Path("test").symlink_to(suite)
    # The header needs a build of the very same release as the suite.
    runner = script("""
        import importlib
        regrtest = importlib.import_module("test.libregrtest.main")
        regrtest.display_header = lambda *_: None
        if __name__ == "__main__": regrtest.main()
    """)
    command = (main_python, runner, "-v", *(f"test_{name}" for name in modules.split()))
    untraced = run(*command, timeout=300)
    trace = calltrail.record(*command, status=None, timeout=600)
    assert verdicts(trace.result) == verdicts(untraced) != []
    assert trace.result.status == untraced.status
    assert trace.is_whole() and "no sense" not in trace.result.stderr
    assert sum(count for name, count in trace.calls().items() if ".test_" in name) > 100


def test_counts_equal_cprofiles(python, calltrail):
    program = script("""
        import argparse, ast, cProfile, difflib, inspect, json, pprint, sys, textwrap
        text = inspect.getsource(textwrap)
        def main():
            again = ast.unparse(ast.parse(text))
            changes = list(difflib.unified_diff(text.splitlines(), again.splitlines()))
            pprint.pformat(json.loads(json.dumps(changes, indent=1)))
            [textwrap.fill(line, 20) for line in changes]
        main()
        profile = cProfile.Profile()
        def measured(): main()
        profile.runcall(measured) if sys.argv[1:] else measured()
        profile.dump_stats("profile") if sys.argv[1:] else None
    """)
    run(python, program, "profile", env={"PYTHONHASHSEED": 0}).checked()
    trace = calltrail.record("-l", "-F", "^measured$", python, program, env={"PYTHONHASHSEED": 0})
    theirs, ours = Counter(), Counter()
    for (file, _, name), row in pstats.Stats("profile").stats.items():
        theirs[re.findall(r"(\w+)(?:'? of .*|>)$", name)[0] if file == "~" else name] += row[1]
    # cProfile counts each resumption as a call too.
    replay = trace.view("replay", "-f", "none", "--no-event")
    for name in re.findall(r"^ *([^\s(}/]+)\(\)", replay, re.M):
        ours[name.rpartition(".")[2]] += 1
    assert theirs.pop("disable") == 1
    assert ours == theirs and sum(ours.values()) > 20_000


@pytest.mark.skipif(lacks_perf(), reason="perf_event_open is refused here")
def test_both_halves_of_a_numpy_script(calltrail):
    if not conda_python("3.14").exists():
        pytest.skip(NO_CONDA)
    program = script("""
        import time, numpy
        numbers = numpy.random.rand(200_000)
        def for_a_while(work):
            end = time.process_time() + 0.2
            while time.process_time() < end: work()
        def in_python(): sum([number * number for number in range(100_000)])
        def in_numpy(): numpy.sort(numbers)
        for_a_while(in_python), for_a_while(in_numpy)
    """)
    trace = calltrail.record("-P", ".@_multiarray", "-D", "8", "-F", "for_a_while", "--sample",
                             conda_python("3.14"), program, env={"OPENBLAS_NUM_THREADS": 1})
    assert any(re.search(r"in_numpy;.*numpy.*\.sort;.*array_sort", path) for path in trace.paths())
    stacks = folded_samples(trace)
    assert samples_in(stacks, "in_python") > 150 and samples_in(stacks, "in_numpy;.*array_") > 150


def test_coverage_measures_the_same(calltrail):
    program = script("def f(x):\n    if x:\n        return 1\n    return 2\nf(1), f(1)\n")
    for version in ("3.11", "3.14"):
        if not (python := conda_python(version)).exists():
            pytest.skip(NO_CONDA)
        assert calltrail.record(python, "-m", "coverage", "run", program).counts("f") == [2]
        report = run(python, "-m", "coverage", "report", "-m").stdout
        assert re.search(r"main.py +5 +1 +80% +4", report)


def test_a_web_server_under_load_survives_100_attaches(main_python):
    program = script("""
        from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
        def page(path): return path.encode() * 100
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200), self.end_headers(), self.wfile.write(page(self.path))
            def log_message(self, *_): pass
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        print(server.server_port, "ready", flush=True)
        server.serve_forever()
    """)
    answers, is_over = [], threading.Event()
    answered = threading.Semaphore(0)

    def load(port):
        while not is_over.is_set():
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
            try:
                connection.request("GET", "/x")
                answers.append(connection.getresponse().read())
            except (OSError, http.client.HTTPException) as error:
                answers.append(error)
            connection.close()
            answered.release()

    with running(main_python, program) as server:
        clients = [threading.Thread(target=load, args=[int(server.stdout.split()[0])])
                   for _ in range(2)]
        [client.start() for client in clients]
        try:
            for _ in range(100):
                with attached(server.pid) as recording:
                    wanted = len(answers) + 5
                    while len(answers) < wanted:
                        assert answered.acquire(timeout=30)
                assert without_marks(recording.calls())["page"]
        finally:
            is_over.set()
            [client.join() for client in clients]
        assert set(answers) == {b"/x" * 100} and not server.stderr
