"""The views of calls that were counted and not timed: --count, --cull and --overhead."""

import csv
import gzip
import json
import re
from pathlib import Path

import pytest

from support.counted import MIXED, stage_mixed, stage_only_counts
from support.output import mentions, parse_report
from support.shop import words
from support.staged import CULLED_UNCOUNTED, stage

TREE_FORMATS = ["perfetto", "chrome", "html", "pprof", "callgrind", "csv", "flame-graph",
                "graphviz", "mermaid", "uftrace"]
ALL_CALLS = {"main": 1, "serve": 1, "tiny": 1152, "hot": 10, "gone": 4}


@pytest.fixture
def mixed():
    return stage_mixed()


@pytest.fixture
def counts():
    return stage_only_counts()


def calls_in(report):
    return {name.split(" [")[0]: calls for name, calls in parse_report(report).items()
            if not name.startswith("linux:")}


def test_a_count_is_the_sum_and_times_are_those_of_the_timed_calls(mixed):
    assert words(mixed.view("report", "-s", "call", "--no-sched"))[2:] == words("""
         6.000 us  6.000 us 1152  tiny [culled]
                              10  hot [counted]
         1.000 us  1.000 us    4  gone [unpatched]
        39.000 us  2.000 us    1  main
        10.000 us 10.000 us    1  serve
    """)
    tiny = mixed.rows("-f", "total-avg,self-avg,total-min,total-max,p99")["tiny"]
    assert [tiny[f"{field}_ns"] for field in ("total_avg", "self_avg", "total_min", "total_max",
                                              "p99")] == [3000, 3000, 2000, 4000, 4000]


def test_a_function_with_no_timed_call_has_blank_times(mixed, calltrail):
    fields = "total,self,total-avg,self-min,total-max-ts,total-stdv,p50,on-cpu,call"
    hot = mixed.rows("-f", fields)["hot"]
    assert {key for key in hot if hot[key] is not None} == {"calls", "culled", "mark"}
    assert ["10", "hot", "[counted]"] in words(mixed.view("report", "-f", fields))
    assert ",,10,hot [counted]" in mixed.view("report", "--format=csv").splitlines()
    assert '["hot [counted]",null,null,10,null,null]' in mixed.view("dump", "--format=html")
    result = calltrail("report", "--histogram", "hot", "-d", mixed.path)
    assert result.status == 1 and "none was timed" in result.stderr


def test_samples_give_a_total_to_a_function_that_is_only_counted():
    sampled = stage_mixed("""
        thread 100 shop
          main 10ms
            tiny 2us
            *tiny
            *hot
            *hot
            #hot 9, tiny 9
    """, facts={"sample_period_ns": "1000000"})
    rows = sampled.rows("-f", "total,self,total-avg")
    assert [[rows[name][key] for key in ("total_ns", "self_ns", "total_avg_ns")]
            for name in ("hot", "tiny")] == [[2_000_000, None, None], [1_002_000, 2000, 2000]]
    assert sampled.rows("--samples")["hot"]["mark"] == "counted"


def test_the_sampled_cost_of_counting_is_taken_out_of_the_callers():
    sampled = stage_mixed("""
        thread 100 shop
          main 2ms
            serve 8ms
              *[calltrail]
              *[calltrail]
              *hot
            #hot 9
    """, facts={"sample_period_ns": "1000000", "call_cost_ns": "20.0", "call_cost_inside_ns": "10"})

    def times_in_ms(*options):
        rows = sampled.rows(*options)
        return [round(rows[name][key] / 1e6) for name in ("main", "serve")
                for key in ("total_ns", "self_ns")] + [rows["hot"]["total_ns"] / 1e6]

    assert times_in_ms("--compensate=no") == [10, 2, 8, 8, 1]
    assert times_in_ms() == [8, 2, 6, 6, 1]


def test_threads_and_info_include_counted_calls(mixed, counts):
    for recording, by_thread, counted in [(mixed, {100: 168, 101: 1000}, 1163),
                                          (counts, {100: 29, 101: 100}, 128)]:
        tasks = json.loads(recording.view("report", "--task", "--format=json"))["tasks"]
        assert {task["tid"]: task["calls"] for task in tasks} == by_thread
        info = json.loads(recording.view("info", "--format=json"))
        assert (info["calls"], info["counted_calls"]) == (sum(by_thread.values()), counted)
        assert recording.info()["number of calls"] == str(info["calls"])


@pytest.mark.parametrize("options, expected, left_out", [
    ("--no-event", ALL_CALLS, 0),
    ("--tid 101", {"tiny": 1000}, 0),
    ("-r 20us~29us", {"main": 1, "tiny": 50}, 0),
    ("-N tiny -H hot", {"main": 1, "serve": 1, "gone": 4}, 0),
    ("-N serve", {"main": 1, "tiny": 1152, "hot": 10, "gone": 4}, 0),
    ("-Z 1000", {}, 0),
    ("-F tiny", {"tiny": 1152}, 13),
    ("-F serve -N tiny", {"serve": 1}, 13),
    ("-D 1", {"main": 1}, 1163),
    ("-t 5us", {"main": 1, "serve": 1}, 1163),
    ("-C serve", {"main": 1, "serve": 1}, 1163),
    ("-T serve@trace_off", {"main": 1, "tiny": 2, "gone": 1}, 0),
])
def test_filters_judge_counted_calls_by_what_is_known(mixed, calltrail, options, expected,
                                                      left_out):
    result = calltrail("report", *options.split(), "-d", mixed.path).checked()
    assert calls_in(result.stdout) == expected
    assert re.findall(r"(\d+) counted calls are left out", result.stderr) == (
        [str(left_out)] if left_out else [])


def test_a_filter_by_source_hides_counted_calls():
    recording = stage(MIXED, sources={"hot": (Path("/src/hot.c"), 1)})
    assert calls_in(recording.view("report", "-L", "hot.c")) == {"hot": 10}


def test_a_diff_has_no_time_where_one_side_only_counted(mixed):
    timed = stage("thread 100 shop\n  hot 1us x4\n")
    hot = timed.rows("--diff", mixed.path)["hot"]
    assert [hot[key] for key in ("diff_calls", "base_total_ns", "other_total_ns", "diff_total_ns",
                                 "mark")] == [6, 4000, None, None, "counted"]
    assert ["+6", "hot", "[counted]"] in words(timed.view("report", "--diff", mixed.path))
    assert "4000,,,4000,,,4,10,6,hot [counted]" in timed.view(
        "report", "--diff", mixed.path, "--format=csv", "--diff-policy", "full").splitlines()


def test_counts_change_nothing_in_the_views_of_single_calls(mixed, calltrail):
    without = stage_mixed(re.sub(r" *#.*\n", "", MIXED), name="without.data")
    Path("all.lua").write_text("function uftrace_event(ctx) print(ctx.name) end\n"
                               "function uftrace_exit(ctx) print(ctx.name, ctx.duration) end\n")
    for view in ("replay -f +delta --event-full", "replay --flat", "replay -t 15us", "replay -D 2",
                 "graph -f total,self", "script -S all.lua --event-full", "dump --format=csv",
                 "dump --format=flame-graph", "dump --format=chrome --tid 100 --event-full"):
        assert mixed.view(*view.split()) == without.view(*view.split()), view
    assert "serve();" in mixed.view("replay")
    mixed.view("dump", "--format=uftrace", "-o", "exported")
    assert "counts" not in calltrail("replay", "--event-full", "-d", "exported").checked().stdout


def test_the_raw_dump_lists_counts(mixed):
    assert re.findall(r"(\d+): \[count\] (.*)", mixed.view("dump"))[-2:] == [
        ("100", "hot [counted] calls: 3"), ("101", "tiny [culled] calls: 1000")]


def test_every_view_tells_the_marks_apart(calltrail):
    marked = stage_mixed("thread 100 shop\n  main 2us\n    tiny 2us\n    hot 2us\n    gone 2us\n")
    expected = {"tiny": "culled", "hot": "counted", "gone": "unpatched"}
    for view in ("replay", "replay --flat", "report", "report --format=csv", "graph", "dump",
                 f"report --diff {marked.path}",
                 *(f"dump --format={name}" for name in TREE_FORMATS
                   if name not in ("csv", "uftrace"))):
        result = calltrail(*view.split(), "-d", marked.path, "-o", "out").checked()
        data = Path("out").read_bytes() if view.startswith("dump") else result.stdout.encode()
        text = (gzip.decompress(data) if "pprof" in view else data).decode("latin-1")
        found = re.findall(r"(main|tiny|hot|gone)(?: \[| #91;|\(\); /\* )([a-z]+ed)", text)
        assert dict(found) == expected, view
    [session] = json.loads(marked.view("graph", "--format=json"))["sessions"]
    nodes = {node["name"]: node for node in session["root"]["children"][0]["children"]}
    for rows in (marked.rows(), marked.rows("--diff", marked.path), nodes):
        assert {name: row["mark"] for name, row in rows.items() if row.get("culled")} == expected
    rows = csv.DictReader(marked.view("dump", "--format=csv").splitlines())
    assert {row["function"]: row["mark"] for row in rows if row["is_culled"] == "1"} == expected
    assert "gone [unpatched]" in marked.view("report", "--histogram", "gone")


@pytest.mark.parametrize("culling", [None, CULLED_UNCOUNTED, 99])
def test_an_older_or_unknown_culling_is_marked_as_culled(culling):
    recording = stage("thread 100 shop\n  tiny 2us\n", cullings=[("tiny", culling)])
    assert recording.calls() == {"tiny [culled]": 1}


def test_the_report_of_only_counts_sorts_by_calls(counts, calltrail):
    result = calltrail("report", "-d", counts.path).checked()
    assert words(result.stdout)[2:] == [["125", "cook"], ["3", "serve"], ["1", "main"]]
    assert result.stderr == ""
    other = stage_only_counts("thread 100 shop\n  #cook 25, main 1\n", name="other.data")
    assert words(counts.view("report", "--diff", other.path))[-3:] == [
        ["-100", "cook"], ["-3", "serve"], ["+0", "main"]]


def test_without_a_call_tree_one_line_points_to_report(counts, calltrail):
    Path("empty.lua").touch()
    for view in ("replay", "graph", "graph cook", "script -S empty.lua",
                 *(f"dump --format={name} -o out" for name in TREE_FORMATS)):
        result = calltrail(*view.split(), "-d", counts.path)
        [line] = result.stderr.splitlines()
        assert (result.status, result.stdout) == (1, "") and mentions(line, "--count", "report")
    assert not Path("out").exists()
    assert "cashier" in counts.view("graph", "--task")


def test_damaged_counts_do_no_harm():
    huge = 2**64 - 1
    damaged = stage(f"""
        thread 100 shop
          main 2us
            #1 5, 2 5, 3 5, 4 5, 5 5, {2**32} 5, {huge} 5, main 0
            #main {huge}, main {huge}, main
            #main {2**80}
            !calltrail:counts
    """)
    assert damaged.calls() == {"main": 2**62 + 1}
    assert damaged.info()["number of calls"] == str(2**62 + 1)
    for view in ("report -f all", "report --task", "report -t 1us", "dump", "dump --format=html"):
        damaged.view(*view.split())
