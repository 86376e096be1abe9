"""live --follow and slower show calls while the program runs."""

import datetime
import json
import re
from pathlib import Path

import pytest

from support.output import call_tree, mentions, tree
from support.process import Process, run, wait_until
from support.programs import CHAIN, LOOP, SERVER
from support.server import Server
from support.tracer import CALLTRAIL

THREADS = r"""
    #include "hazard.h"
    #include <pthread.h>
    KEEP void *work(void *unused) { leaf(1); return NULL; }
    int main(int argc, char **argv)
    {
        for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
            pthread_t thread;
            pthread_create(&thread, NULL, work, NULL);
            pthread_join(thread, NULL);
        }
    }
"""


@pytest.mark.parametrize("options", ["", "-D 2", "-H a", "-F b -A puts@arg1/s", "--no-merge"])
def test_follow_prints_the_same_calls_as_live(cc, calltrail, options):
    words = ["-P", ".", *options.split(), cc(CHAIN)]
    expected = call_tree(calltrail(*words).checked().stdout, None)
    assert expected
    assert call_tree(calltrail("--follow", *words).checked().stdout, None) == expected


def test_follow_prints_a_call_before_it_returns(plain_cc, calltrail):
    with calltrail.start("--follow", "-P", ".", "--no-libcall", plain_cc(SERVER)) as process:
        server = Server(process)
        process.wait_for_output("serve() {")
        server.do(0)
        process.wait_for_output("} /* handle */")
        assert call_tree(server.end().checked().stdout, "serve") == tree("""
            serve
              handle
                parse
                  leaf
        """)


def test_follow_tells_threads_apart_that_come_and_go(plain_cc, calltrail):
    result = calltrail("--follow", "-P", "work;leaf", "--no-libcall", plain_cc(THREADS), 300)
    assert call_tree(result.checked().stdout, None) == "\n".join(["work\n  leaf"] * 300)


def test_the_program_goes_on_when_nobody_reads_any_more(plain_cc):
    result = run("sh", "-c", '"$0" --follow -P . sh -c "$1 1000000 >result" | head -n 1',
                 CALLTRAIL, plain_cc(LOOP))
    assert "FUNCTION" in result.checked().stdout
    assert Path("result").read_text().strip().isdigit()


@pytest.mark.parametrize("option", ["--report", "--flat", "--srcline", "-r1ms~", "--tid=1"])
def test_follow_refuses_what_needs_a_finished_recording(calltrail, option):
    result = calltrail("--follow", option, "echo", "ran")
    assert (result.status, result.stdout) == (1, "")
    assert mentions(result.stderr, "finished recording")


def test_slower_prints_each_slow_call_as_it_ends(cc, calltrail):
    words = ["slower", "-t", "200ms", "-P", "handle", "-A", "handle@arg1/i32", "-R",
             "handle@retval/i32", cc(SERVER)]
    with calltrail.start(*words) as process:
        server = Server(process)
        server.do(0, 210, 1)
        process.wait_for_output("handle(210)")
        calls = re.findall(r"^\d\d:\d\d:\d\d\.\d{6} +(\d+) +([\d.]+) ms  (.*)$",
                           server.end().checked().stdout, re.M)
    [(tid, milliseconds, call)] = calls
    assert (int(tid), call) == (server.pid, "handle(210) = 211")
    assert float(milliseconds) >= 210


def test_slower_gives_a_line_of_json_a_call(plain_cc, calltrail):
    words = ["slower", "--format=json", "-P", "handle", "--libcall", "-a", plain_cc(SERVER, "-g")]
    with calltrail.start(*words) as process:
        server = Server(process)
        server.do(20)
        output = server.end().checked().stdout
    calls = {call["name"]: call for call in map(json.loads, re.findall("^{.*", output, re.M))}
    handle = calls["handle"]
    assert (handle["pid"], handle["arguments"], handle["result"]) == (server.pid, "20", "21")
    assert handle["duration_ns"] >= calls["usleep"]["duration_ns"] >= 20e6
    ended = datetime.datetime.strptime(handle["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert abs(datetime.datetime.now(datetime.timezone.utc) - ended).total_seconds() < 60


def test_slower_passes_the_status_on_and_stores_nothing(calltrail):
    assert calltrail("slower", "sh", "-c", "exit 7").status == 7
    assert not Path("calltrail.data").exists()


@pytest.mark.parametrize("patched", ["inner", "inner;outer", "."])
@pytest.mark.parametrize("ending", ["usleep(300000)", "_exit(0)"])
def test_slower_names_the_real_callers_traced_or_not(cc, calltrail, patched, ending):
    program = cc(r"""
        #include "hazard.h"
        KEEP void inner(void) { usleep(150000); NO_TAIL_CALL(); }
        KEEP void middle(int size) { volatile char a[size]; a[0] = 0; inner(); NO_TAIL_CALL(); }
        KEEP void outer(void) { middle(5000); NO_TAIL_CALL(); }
        int main(void) { outer(); ENDING; }
    """, f"-DENDING={ending}")
    result = calltrail("slower", "--stack", "--format=json", "-t", "100ms", "-P", patched, program)
    first = json.loads(result.checked().stdout.splitlines()[0])
    assert (first["name"], first["stack"][:3]) == ("inner", ["middle", "outer", "main"])
    assert "_start" in first["stack"][-1]


def test_slower_prints_the_callers_of_an_attached_process(plain_cc, calltrail):
    with Process(plain_cc(SERVER)) as process:
        server = Server(process)
        with calltrail.start("slower", "--stack", "-P", "handle", "-p", server.pid) as slower:
            wait_until(lambda: server.do(5) or "from _start" in slower.stdout, "a slow call")
            assert re.search(r"handle\(\)\n +from serve\n +from main\n", slower.stdout)
