"""The views of a recording that has no times (--clock=none), or not every call (--cull)."""

import csv
import gzip
import json
import re
from pathlib import Path

import pytest

from support.shop import lines

HOT = """
    #include "hazard.h"
    KEEP void tiny(void) { NO_TAIL_CALL(); }
    KEEP void rare(void) { NO_TAIL_CALL(); }
    int main(void) { rare(); for (int i = 0; i < ROUNDS; i++) tiny(); }
"""


@pytest.fixture
def untimed(plain_cc, calltrail):
    return calltrail.record("--clock=none", "-P", ".", plain_cc(HOT, "-DROUNDS=2"))


def test_without_times_no_view_shows_one(untimed):
    for view in ("replay -f all", "replay --flat", "report -f all", "report --task", "graph -f all",
                 "graph tiny", "graph --task", "dump", "report --format=csv --avg-total",
                 f"report --diff {untimed.path} --diff-policy full"):
        assert not re.search(r"\d\.\d|\d [um]?s\b|time \(\d", untimed.view(*view.split())
                             .replace(str(untimed.path), "").replace(str(Path.cwd()), "")), view
    for view in ("report", "report --task", "graph tiny", "graph --task"):
        assert set(re.findall(r'_ns": (\w+)', untimed.view(*view.split(), "--format=json"))) == {
            "null"}
    rows = csv.DictReader(untimed.view("dump", "--format=csv").splitlines())
    assert {(row["start_ns"], row["duration_ns"], row["self_ns"]) for row in rows} == {("", "", "")}


def test_without_times_order_and_counts_remain(untimed):
    assert untimed.tree() == "main\n  rare\n  tiny\n  tiny"
    assert [line.split() for line in lines(untimed.view("report"))[2:]] == [
        ["2", "tiny"], ["1", "main"], ["1", "rare"]]


def test_without_times_what_needs_them_is_refused(untimed, calltrail):
    for view in ("replay -t 1us", "report -r 1us~", "graph -T main@time=1us", "report --compensate",
                 "report --histogram tiny", "dump --format=perfetto", "dump --format=flame-graph"):
        result = calltrail(*view.split(), "-d", untimed.path)
        assert result.status == 1 and "--clock=none" in result.stderr, view


def test_every_view_marks_a_culled_function_and_no_other(plain_cc, calltrail):
    trace = calltrail.record("--cull", "-P", ".", plain_cc(HOT, "-DROUNDS=5000000"))
    functions = json.loads(trace.view("report", "--format=json", "-f", "total-min-ts"))["functions"]
    culled, = (row for row in functions if row.get("culled"))
    start, end = (f"{ns // 10**9}.{ns % 10**9:09}" for ns in
                  (culled["total_min_ts_ns"], culled["total_min_ts_ns"] + 20000))
    moment = ("-r", f"{start}~{end}")
    for view in ("replay", "replay --flat", "report", "report --format=csv", "graph", "dump",
                 f"report --diff {trace.path}", "dump --format=flame-graph --sample-time=1ns",
                 *(f"dump --format={name}" for name in
                   ("chrome", "html", "callgrind", "graphviz", "perfetto", "pprof"))):
        result = calltrail(*view.split(), *moment, "-d", trace.path, "-o", "out").checked()
        data = Path("out").read_bytes() if view.startswith("dump") else result.stdout.encode()
        data = gzip.decompress(data) if "pprof" in view else data
        marked = re.findall(rb"(tiny|rare|main)(?: \[|\(\); /\* )culled", data)
        assert set(marked) == {b"tiny"}, view
        assert "partial" in result.stderr
    assert culled["name"] == "tiny"
    rows = csv.DictReader(trace.view("dump", "--format=csv", *moment).splitlines())
    assert {row["function"] for row in rows if row["is_culled"] == "1"} == {"tiny"}
