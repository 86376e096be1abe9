"""dump's formats, each read by a program that is not ours. tests/real/ has pprof and a browser."""

import csv
import gzip
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from support.perfetto import read_slices
from support.process import run
from support.shop import HOSTILE, PRINTED_NAMES, SHOP, lines
from support.staged import START, stage
from support.terminal import Terminal
from support.tracer import CALLTRAIL, WORKLOADS

TEXT_FORMATS = ["normal", "chrome", "html", "callgrind", "csv", "flame-graph", "graphviz",
                "mermaid"]
STRINGS = r"""
    #include <unistd.h>
    #include "hazard.h"
    KEEP int take(const char *text, int number, double real) { return number; }
    int main(void) {
        take("=1+2\n\"quoted\", </script> \xff\xfe", -7, 0.5);
        usleep(1000);
    }
"""
SHOWN_STRING = r'"=1+2\n"quoted", </script> \xff\xfe"'


def export(recording, name, *options):
    recording.view("dump", f"--format={name}", "-o", name, *options)
    return Path(name).resolve()


def report_rows(recording, *options):
    return {name: (row["total_ns"], row["self_ns"], row["calls"])
            for name, row in recording.rows(*options).items()}


@pytest.fixture
def strings(plain_cc, calltrail):
    return calltrail.record("-P", ".", "-A", "take@arg1/s,arg2/i32,fparg1", "-R", "take@retval/i32",
                            plain_cc(STRINGS, "-g"))


@pytest.fixture
def sql(plain_cc, calltrail):
    program = plain_cc(WORKLOADS / "sql.c", "-O2", "-l:libsqlite3.a", "-lm")
    return calltrail.record("-P", ".", program, 20)


def test_raw_records_come_thread_after_thread():
    assert lines(stage(SHOP).view("dump", "-F", "open", "-F", "count")) == lines("""
        reading thread 100 of process 100
        1.000001000      100: [entry] open(1040) depth: 1
        1.000001000      100: [args ] length = 8
          args[0] str: menu
        1.000005000      100: [exit ] open(1040) depth: 1
        1.000005000      100: [retval] length = 8
          retval i64: 0x0000000000000003
        reading thread 101 of process 100
        1.000000000      101: [entry] count(1100) depth: 0
        1.000008000      101: [exit ] count(1100) depth: 0
    """)


def test_perfetto_has_each_call_nested_and_timed():
    slices = read_slices(export(stage(SHOP, chunk_size=3), "perfetto", "-r", "2us~20us"))
    assert [(each.thread, each.depth, each.name, (each.start - START) // 1000,
             each.duration // 1000) for each in slices] == [
        ("shop", 0, "main", 2, 18), ("shop", 1, "open", 2, 3), ("shop", 1, "serve", 5, 12),
        ("shop", 2, "cook", 6, 10), ("shop", 2, "bell", 16, 0), ("shop", 1, "serve", 17, 3),
        ("shop", 2, "cook", 18, 2), ("cashier", 0, "count", 2, 6)]


def test_perfetto_has_values_sources_and_scheduling(strings):
    slices = read_slices(export(strings, "perfetto", "--srcline"))
    take, = (each for each in slices if each.name == "take")
    assert take.values == {"arg1": SHOWN_STRING, "arg2": -7, "arg3": 0.5, "retval": -7}
    assert take.source == (str(Path("prog.c").resolve()), 4)
    assert Counter(each.name for each in slices)["linux:schedule"] == report_rows(strings).get(
        "linux:schedule", [0])[-1]


def test_perfetto_takes_under_30_bytes_a_call(plain_cc, calltrail):
    trace = calltrail.record("-P", ".", plain_cc(WORKLOADS / "fib.c", "-O1"), 20)
    assert export(trace, "perfetto").stat().st_size < 30 * trace.calls().total()


def test_chrome_begins_and_ends_every_call_of_a_range():
    events = json.loads(stage(SHOP).view("dump", "--format=chrome", "-r", "2us~7us"))["traceEvents"]
    assert [(each["ph"], each["tid"], each["name"], round(each["ts"]))
            for each in events if each["ph"] != "M" and each["tid"] == 100] == [
        ("B", 100, "main", 2), ("B", 100, "open", 2), ("E", 100, "open", 5), ("B", 100, "serve", 5),
        ("B", 100, "cook", 6), ("E", 100, "cook", 7), ("E", 100, "serve", 7), ("E", 100, "main", 7)]


def test_chrome_has_values_as_text(strings):
    events = json.loads(strings.view("dump", "--format=chrome", "-F", "take"))["traceEvents"]
    assert [each["args"] for each in events if each["name"] == "take"] == [
        {"arguments": f"({SHOWN_STRING}, -7, 0.500000)"}, {"retval": "-7"}]
    assert "arguments" not in strings.view("dump", "--format=chrome", "--no-args")


def test_a_flame_graph_counts_self_time_in_samples():
    assert lines(stage(SHOP).view("dump", "--format=flame-graph", "--sample-time=4us")) == [
        "main;open 1", "main;serve 1", "main;serve;cook 15", "main;serve;cook;cook 1", "count 2"]


def dot_edges(recording):
    graph = json.loads(run("dot", "-Tjson", export(recording, "graphviz")).checked().stdout)
    names = ["".join(step["text"] for step in node["_ldraw_"] if step["op"] == "T")
             for node in graph["objects"]]
    return {(names[edge["tail"]], names[edge["head"]]): edge["xlabel"] for edge in graph["edges"]}


def test_dot_draws_who_calls_whom():
    assert dot_edges(stage(SHOP)) == {
        ("program", "main"): "1", ("main", "open"): "1", ("main", "serve"): "3",
        ("serve", "cook"): "3", ("cook", "cook"): "1", ("program", "count"): "1"}


def test_mermaid_has_the_same_edges():
    assert lines(stage(SHOP).view("dump", "--format=mermaid", "-F", "serve")) == lines("""
        flowchart TB
          f0["program"] -->|3| f3["serve"]
          f3["serve"] -->|3| f4["cook"]
          f4["cook"] -->|1| f4["cook"]
    """)


def annotated(recording, *options):
    printed = run("callgrind_annotate", "--threshold=100", "--auto=no", *options,
                  export(recording, "callgrind")).checked()
    assert printed.stderr == ""
    return {name: int(cost.replace(",", "")) for cost, name in
            re.findall(r"^ *([\d,]+) \(.*?\)  .*?:(.*?)(?: \[[/\[].*\])?$", printed.stdout, re.M)}


def test_callgrind_annotate_agrees_with_report(sql):
    rows = report_rows(sql)
    assert annotated(sql) == {name: own for name, (_, own, _) in rows.items() if own}
    assert annotated(sql, "--inclusive=yes")["sqlite3_open"] == rows["sqlite3_open"][0]


@pytest.mark.parametrize("options", ["", "-t 2us", "-F sqlite3_step -D 4", "-r 200us~900us"])
def test_the_sums_of_the_csv_in_sqlite_are_the_report(sql, options):
    query = ("select function, sum(duration_ns * (is_recursive = '0')), sum(self_ns), sum(is_call)"
             " from calls group by function")
    printed = run("sqlite3", "-json", ":memory:", "-cmd",
                  f".import --csv {export(sql, 'csv', *options.split())} calls", query).checked()
    sums = {name: tuple(rest) for name, *rest in map(dict.values, json.loads(printed.stdout))}
    assert sums == report_rows(sql, "--compensate=no", *options.split())


def test_a_row_of_the_csv_names_its_machine_parent_and_values(strings):
    rows = {row["function"]: row for row in csv.DictReader(export(strings, "csv").open())}
    take, facts = rows["take"], strings.info()
    assert (take["host"], take["recording"]) == (facts["hostname"], facts["recording id"])
    assert (take["parent"], take["depth"], take["result"]) == (rows["main"]["id"], "1", "-7")
    assert take["arguments"] == f"{SHOWN_STRING}, -7, 0.500000"


def test_names_stay_text():
    recording = stage(HOSTILE)

    def without_main(names):
        return sorted(set(names) - {"main", "program"})

    events = json.loads(export(recording, "chrome").read_text())["traceEvents"]
    labels = re.findall(r'\| f\d+\["([\w:.# ;]*)"\]\n', export(recording, "mermaid").read_text())
    data = re.search(r'json">(.*?)</script>', export(recording, "html").read_text(), re.S)[1]
    for names in (
        (each["name"] for each in events if each["ph"] == "B"),
        (each.name for each in read_slices(export(recording, "perfetto"))),
        (callee for _, callee in dot_edges(recording)),
        (re.sub(r"#(\d+);", lambda sign: chr(int(sign[1])), label) for label in labels),
        (row["function"].lstrip("'") for row in csv.DictReader(export(recording, "csv").open())),
        (entry[0] for entry in json.loads(data)["functions"]),
        annotated(recording),
    ):
        assert without_main(names) == sorted(PRINTED_NAMES)
    assert ",\"'=SUM[A1]\"," in Path("csv").read_text() and "<" not in data
    assert "main;a,b,c 5\n" in export(recording, "flame-graph").read_text()


@pytest.mark.parametrize("name", [*TEXT_FORMATS, "perfetto", "pprof"])
def test_every_format_follows_the_filters(name):
    def mentioned(*options):
        data = export(recording, name, *options).read_bytes()
        data = gzip.decompress(data) if name == "pprof" else data
        return [word for word in ("cook", "serve") if word.encode() in data]

    recording = stage(SHOP)
    assert (mentioned(), mentioned("-N", "cook"), mentioned("-r", "~4us")) == (
        ["cook", "serve"], ["serve"], [])


def test_an_old_spelling_works_and_says_so(calltrail):
    recording = stage(SHOP)
    for name in ("chrome", "flame-graph", "graphviz", "mermaid"):
        result = calltrail("dump", "-d", recording.path, f"--{name}")
        assert result.stdout == export(recording, name).read_text()
        assert f"--format={name}" in result.stderr


@pytest.mark.parametrize("options, message", [
    ("--format=json", "perfetto"),
    ("--format=uftrace", "name it with -o"),
    ("--format=csv -o nowhere/calls.csv", "cannot create nowhere/calls.csv"),
    ("--format=pprof -o /dev/full", "No space left"),
    ("-o staged.data/trace.ct", "the recording itself"),
])
def test_a_mistake_is_named(calltrail, options, message):
    result = calltrail("dump", "-d", stage(SHOP).path, *options.split())
    assert result.status == 1 and message in result.stderr


def test_a_terminal_gets_no_binary_format():
    with Terminal(CALLTRAIL, "dump", "-d", stage(SHOP).path, "--format=perfetto") as terminal:
        terminal.wait_for(r"name a file with -o\n\[status 1\]")


def page_data(recording, *options):
    page = recording.view("dump", "--format=html", *options)
    return json.loads(re.search(r'json">(.*?)</script>', page, re.S)[1])


def test_the_page_is_bounded_and_keeps_the_slowest_call():
    workers = "".join(f"thread {tid} t\n  work 1us\n" for tid in range(2, 80))
    data = page_data(stage(f"""thread 1 t
  step(1) 1us x2000
  step("{"x" * 9000}") 1ms
  {"long" * 9000} 1us
{workers}""", chunk_size=5000))
    busiest = data["threads"][0]
    assert (len(data["threads"]), data["omittedThreads"]) == (64, 15)
    assert len(busiest["calls"]) == 20000 // 64 and busiest["longestDropped"] == 1000
    assert busiest["calls"][0][4:] == [1000000, f'"{"x" * 119}...']
    assert max(len(entry[0]) for entry in data["functions"]) == 203


def test_no_args_keeps_values_and_the_command_line_off_the_page():
    recording = stage('thread 1 t\n  login("secret") = "secret" 1us', facts={"cmdline": "secret"})
    assert "secret" in json.dumps(page_data(recording))
    assert "secret" not in recording.view("dump", "--format=html", "--no-args")
