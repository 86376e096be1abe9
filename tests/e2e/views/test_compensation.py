"""Views that add times up take the tracer's own cost out of them."""

import json

import pytest

from support.output import mentions
from support.programs import LOOP
from support.staged import stage

# Untraced, cheap takes 200 us and costly 1 ms. A call costs 60 ns inside it and 40 in its caller.
COST = {"call_cost_ns": "100", "call_cost_inside_ns": "60"}
RANKED_BACKWARDS = """
    thread 100 prog
      main 10140ns
        cheap 900060ns
          get 65ns x20000
        costly 1000060ns
"""
TRUE_TOTALS = {"main": 1_210_000, "costly": 1_000_000, "cheap": 200_000, "get": 100_000}


@pytest.fixture
def staged():
    return stage(RANKED_BACKWARDS, facts=COST, chunk_size=500)


def totals(recording, *options):
    return {name: row["total_ns"] for name, row in recording.rows(*options).items()}


def test_the_report_ranks_by_the_programs_own_times(staged):
    assert list(totals(staged).items()) == list(TRUE_TOTALS.items())
    assert totals(staged, "--compensate") == TRUE_TOTALS
    assert totals(staged, "--compensate=no")["cheap"] == 2_200_060


@pytest.mark.parametrize("options", ["-t 1us", "-D 2", "-N get", "-H get", "-C cheap"])
def test_calls_that_a_view_hides_are_taken_out_too(staged, options):
    assert abs(totals(staged, *options.split())["cheap"] - TRUE_TOTALS["cheap"]) < 1000


def test_the_graph_and_the_profiles_agree_with_the_report(staged):
    [session] = json.loads(staged.view("graph", "--format=json"))["sessions"]
    [main] = session["root"]["children"]
    assert [node["total_ns"] for node in (main, *main["children"])] == [1_210_000, 200_000, 10**6]
    folded = staged.view("dump", "--format=flame-graph", "--sample-time=10us")
    assert "main;cheap 10\n" in folded and "main;cheap;get 10\n" in folded
    [task] = json.loads(staged.view("report", "--task", "--format=json"))["tasks"]
    assert task["total_ns"] == TRUE_TOTALS["main"]


def test_replay_and_the_timelines_keep_the_clocks_times(staged, calltrail):
    result = calltrail("replay", "-d", staged.path, "-D", 2)
    assert "2.200 ms" in result.stdout and result.stderr == ""
    events = json.loads(staged.view("dump", "--format=chrome", "-D", 2))["traceEvents"]
    begin, end = (event["ts"] for event in events if event["name"] == "cheap")
    assert round(1000 * (end - begin)) == 2_200_060


@pytest.mark.parametrize("view", ["report", "graph", "dump --format=flame-graph"])
def test_one_line_says_how_much_was_taken_out(staged, calltrail, view):
    words = [*view.split(), "-d", staged.path]
    [line] = [line for line in calltrail(*words).stderr.splitlines() if "taken out" in line]
    assert mentions(line, r"2\.0 ms", "100 ns a call", "--compensate=no")
    assert "taken out" not in calltrail(*words, "--compensate=no").stderr


def test_a_time_below_the_error_of_its_correction_is_marked(staged):
    marked = [line.split()[-1] for line in staged.view("report").splitlines() if "~" in line]
    assert marked == ["cheap", "get"]
    assert [name for name, row in staged.rows().items() if row.get("uncertain_total")] == marked
    assert "~" in staged.view("graph") and "~" not in staged.view("report", "--compensate=no")


def test_no_callee_outlasts_its_caller_when_the_cost_is_overstated():
    rows = totals(stage(RANKED_BACKWARDS, facts={"call_cost_ns": "900"}))
    assert rows["main"] >= rows["costly"] > 999_000 and rows["cheap"] == rows["get"] == 0


def test_a_recording_says_what_a_call_cost(plain_cc, calltrail):
    trace = calltrail.record(plain_cc(LOOP), 300_000)
    raw, corrected = (totals(trace, *options)["main"] for options in (["--compensate=no"], []))
    cost = float(trace.info()["cost of a call"].split()[0])
    assert 0.5 * cost * 300_000 < raw - corrected < 1.01 * cost * 300_100


def test_the_line_says_when_a_recording_lacks_calls_that_cost_time(plain_cc, calltrail):
    trace = calltrail.record("-N", "printf", plain_cc(LOOP), 300_000)
    assert "filters dropped" in calltrail("report", "-d", trace.path).stderr


@pytest.mark.timing
def test_a_caller_of_a_tiny_helper_ranks_below_real_work(plain_cc, calltrail):
    rows = calltrail.record(plain_cc("""
        #include "hazard.h"
        KEEP void cheap(void) { for (u64 i = 0, x = 0; i < 10000000; i++) x = leaf(x); }
        KEEP void costly(void)
        {
            for (u64 i = 0, x = 1; i < 80000000; i++) {
                x = x * 6364136223846793005 + 1;
                __asm__ volatile("" : "+r"(x));
            }
        }
        int main(void) { cheap(); costly(); }
    """, "-O2")).rows("-f", "on-cpu")
    assert rows["cheap"]["on_cpu_ns"] < rows["costly"]["on_cpu_ns"]
