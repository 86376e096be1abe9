"""graph, and info, on recordings whose times are given."""

import json

import pytest

from support.output import parse_info
from support.programs import CHAIN
from support.shop import HOSTILE, HOSTILE_NAMES, SHOP, lines, words
from support.staged import stage

FAMILY = r"""
    #include <pthread.h>
    #include <sys/wait.h>
    #include <unistd.h>
    #include "hazard.h"
    KEEP void chore(void) { NO_TAIL_CALL(); }
    KEEP void *helper(void *unused) { pthread_setname_np(pthread_self(), "helper"); return unused; }
    KEEP void hire(void) { if (!fork()) { chore(); _exit(0); } wait(0); NO_TAIL_CALL(); }
    int main(void) {
        pthread_t thread;
        pthread_create(&thread, 0, helper, 0);
        pthread_join(thread, 0);
        hire();
        hire();
    }
"""


def test_calls_on_one_path_share_a_line():
    assert lines(stage(SHOP, chunk_size=3).view("graph", "-f", "+self"))[1:] == lines("""
        ========== FUNCTION CALL GRAPH ==========
        # TOTAL TIME   SELF TIME   FUNCTION
           86.000 us             : (1) shop
           78.000 us    2.000 us :  +-(1) main
            4.000 us    4.000 us :  |  +-(1) open
                                 :  |  |
           72.000 us    6.000 us :  |  +-(3) serve
           66.000 us   60.000 us :  |    (3) cook
            6.000 us    6.000 us :  |    (1) cook
                                 :  |
            8.000 us    8.000 us :  +-(1) count
    """)


def test_a_function_has_its_backtraces_and_then_its_tree():
    recording = stage(SHOP + "        cook 1us\n          stir 2us")
    assert lines(recording.view("graph", "cook", "-f", "total-avg"))[1:] == lines("""
        =============== BACKTRACE ===============
         backtrace #0: hit 3, time  66.000 us
           [0] main (0x1000)
           [1] serve (0x1080)
           [2] cook (0x10c0)

         backtrace #1: hit 1, time   3.000 us
           [0] count (0x1100)
           [1] cook (0x10c0)

        ========== FUNCTION CALL GRAPH ==========
        #  TOTAL AVG   FUNCTION
           17.250 us : (4) cook
            2.000 us :  +-(1) stir
                     :  |
            6.000 us :  +-(1) cook
    """)


def test_depth_counts_from_the_function():
    printed = stage(SHOP).view("graph", "-D", "1", "-f", "none", "serve")
    assert lines(printed)[-2:] == ["========== FUNCTION CALL GRAPH ==========", "(3) serve"]


def test_each_program_has_a_graph_of_its_own():
    recording = stage(SHOP + "    program 200 bank\n      main 1us")
    sessions = json.loads(recording.view("graph", "--format=json"))["sessions"]
    assert [(each["executable"], each["root"]["total_ns"]) for each in sessions] == [
        ("/bin/shop", 86000), ("/bin/bank", 1000)]


def test_json_has_every_field_and_the_backtraces():
    session, = json.loads(stage(SHOP).view("graph", "serve", "-D1", "-fall", "--format=json"))[
        "sessions"]
    assert session["backtraces"] == [{"calls": 3, "total_ns": 72000, "path": ["main", "serve"]}]
    assert session["root"] == {
        "name": "serve", "calls": 3, "total_ns": 72000, "self_ns": 6000, "addr": 0x1080,
        "total_avg_ns": 24000, "total_min_ns": 12000, "total_max_ns": 48000,
        "self_avg_ns": 2000, "self_min_ns": 2000, "self_max_ns": 2000, "children": []}


def test_names_stay_text_in_json():
    root = json.loads(stage(HOSTILE).view("graph", "--format=json"))["sessions"][0]["root"]
    assert [node["name"] for node in root["children"][0]["children"]] == HOSTILE_NAMES


@pytest.mark.parametrize("options, message", [
    ("cok", "did you mean cook"), ("cook serve", "one function"), ("--task cook", "no function"),
    ("-f call", "-f")])
def test_a_mistake_is_named(calltrail, options, message):
    result = calltrail("graph", "-d", stage(SHOP).path, *options.split())
    assert result.status == 1 and message in result.stderr


def test_children_go_on_from_their_fork_and_hang_below_their_parent(plain_cc, calltrail):
    trace = calltrail.record("--no-event", "-P", ".", plain_cc(FAMILY, "-D_GNU_SOURCE"))
    session, = json.loads(trace.view("graph", "chore", "--format=json"))["sessions"]
    assert [(each["calls"], each["path"]) for each in session["backtraces"]] == [
        (2, ["main", "hire", "chore"])]
    assert lines(trace.view("graph", "--task", "-f", "none"))[1:] == [
        "prog", " +-helper", " |", " +----prog", " |", " +----prog"]
    top, = json.loads(trace.view("graph", "--task", "--format=json"))["tasks"]
    assert [task["pid"] == top["pid"] for task in top["children"]] == [True, False, False]


def test_info_lists_threads_and_counts_calls():
    recording = stage(SHOP)
    assert words(recording.view("info", "--task"))[1:] == words("""
        1.000000000 FS [ 100] shop 0.000 MB
        1.000000000 [ 101] cashier 0.000 MB
    """)
    facts = json.loads(recording.view("info", "--format=json"))
    assert (facts["state"], facts["calls"], len(facts["tasks"])) == ("complete", 10, 2)


def test_info_describes_the_run_the_machine_and_the_symbols(plain_cc, calltrail):
    program = plain_cc(CHAIN)
    trace = calltrail.record("-P", ".", program)
    facts = json.loads(trace.view("info", "--format=json"))
    assert (facts["exename"], facts["exit_status"]) == (str(program), 0)
    assert trace.info()["exit status"] == "exited with code: 0"
    machine = parse_info(calltrail("info", "--system").stdout.replace("\n", "\n# "))
    assert machine["hostname"] == trace.info()["hostname"] == facts["hostname"]
    assert ": main (size: " in trace.view("info", "--symbols")
    program.unlink()
    assert "needs the executable" in calltrail("info", "--symbols", "-d", trace.path).stderr
