"""Exports in the large programs that they are made for: pprof, Chromium and DuckDB."""

import html
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.process import run
from support.shop import HOSTILE, PRINTED_NAMES, SHOP, stage_lines
from support.staged import stage
from support.tracer import ROOT, WORKLOADS

pytestmark = pytest.mark.slow

DEBIAN_GO_SOURCES = "/usr/share/gocode"
DUCKDB = shutil.which("duckdb", path=f"{os.environ['PATH']}:/opt/duckdb/bin")

# Runs after the page's own script, and leaves what it saw in the title.
VISITOR = """<script>{
const all = selector => [...document.querySelectorAll(selector)];
const boxes = selector => all(`#flame ${selector}`).map(box => box.textContent).sort();
const rows = () => all("#rows tr").map(row => row.lastChild.textContent);
const named = (selector, text) => all(selector).find(each => each.textContent === text);
const share = name => Math.round(100 * named("#flame div", name).getBoundingClientRect().width
                                 / document.getElementById("flame").offsetWidth);
const type = text => {
  document.getElementById("search").value = text;
  document.getElementById("search").dispatchEvent(new Event("input"));
};
const cells = id => all(`#${id} tr`).map(row => [...row.children].map(cell => cell.textContent));
const choose = thread => {
  document.getElementById("thread").value = named("option", thread).value;
  document.getElementById("thread").dispatchEvent(new Event("change"));
};
const timeline = () => all("#timeline .boxes").map(band =>
  [...band.children].map(box => box.textContent).sort());
const seen = [];
STEPS
document.title = JSON.stringify(seen);
}</script>"""


def visit(recording, steps, *options, url=""):
    page = Path("page.html").resolve()
    page.write_text(
        recording.view("dump", "--format=html", *options) + VISITOR.replace("STEPS", steps))
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    dom = run("chromium", "--headless", "--disable-gpu", "--user-data-dir=profile",
              *["--no-sandbox"] * (os.geteuid() == 0),
              "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
              "--window-size=1200,800", "--dump-dom", page.as_uri() + url).checked().stdout
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))


def test_the_page_zooms_searches_and_sorts():
    assert visit(stage(SHOP), """
        seen.push(boxes("div").length, share("serve"), rows());
        named("#flame div", "serve").click();
        seen.push(share("serve"), boxes(":not(.above)"));
        document.getElementById("reset").click();
        seen.push(share("serve"));
        named("th button", "Self").click();
        seen.push(rows());
        named("th button", "Self").click();
        seen.push(rows()[0]);
        type("^co");
        seen.push(boxes(".match"), rows(), document.getElementById("matched").textContent);
        named("td", "count").click();
        seen.push(share("count"));
    """) == [7, 84, ["main", "serve", "cook", "count", "open"], 100, ["cook", "cook", "serve"], 84,
             ["cook", "count", "serve", "open", "main"], "main", ["cook", "cook", "count"],
             ["count", "cook"], "2 found, 86.0% of the time", 100]


def test_the_page_says_what_the_recording_lacks():
    says = 'seen.push(document.getElementById("missing").textContent);'
    assert visit(stage(SHOP), says) == [""]
    recording = stage("thread 1 t\n  main 2us\n    ?1234", name="cut.data")
    file = recording.path / "trace.ct"
    file.write_bytes(file.read_bytes()[:-1])
    assert visit(recording, says) == [
        "The recording is cut short: some calls are missing.\nLost events: 1,234"]


def test_a_row_far_down_brings_its_box_into_sight():
    nest = "".join(f"{'  ' * depth}f{depth} 1us\n" for depth in range(1, 200))
    assert visit(stage("thread 1 t\n" + nest), """
        named("td", "f150").scrollIntoView();
        named("td", "f150").click();
        const box = named("#flame div", "f150"), { left, top } = box.getBoundingClientRect();
        seen.push(document.elementFromPoint(left + 5, top + 5) === box);""") == [True]


def test_names_stay_text_on_the_page():
    names, tags, found = visit(stage(HOSTILE), """
        seen.push(rows(), all("b").length); type("=SUM[A"); seen.push(rows());""")
    assert (sorted(names), tags, found) == (sorted(["main", *PRINTED_NAMES]), 0, ["=SUM[A1]"])


QUERIES = """
    thread 100 shop
      main 2us
        open("</script><b>") = 3 4us
        serve 2us x2
          query(1) 10us
        serve 2us
          query(137) = -1 70us
            lock 8us
    thread 101 cashier
      count 2us
        query(5) 20us
"""


def test_the_page_leads_from_a_function_to_its_callers_and_its_slowest_call():
    recording = stage(QUERIES, {"query": (Path("/src/db.c"), 12)})
    source, callers, callees, slowest, order, whole, zoomed, tags = visit(recording, """
        named("#rows td", "query").click();
        seen.push(all("#details header span")[0].textContent, cells("callers"), cells("callees"),
                  cells("slowest")[0]);
        document.getElementById("reset").click();
        seen.push(named("#flame div", "serve").offsetLeft < named("#flame div", "open").offsetLeft,
                  timeline());
        all("#slowest tr")[0].click();
        seen.push(timeline()[0], all("b").length);""")
    assert (source, order, tags) == ("db.c:12", True, 0)
    assert callers == [["98.000 us", "83.1%", "3", "serve"], ["20.000 us", "16.9%", "1", "count"]]
    assert callees == [["8.000 us", "6.8%", "1", "lock"]]
    assert slowest == ["78.000 us", "30.000 us", "shop [100]", "query(137) = -1"]
    assert 'open("</script><b>") = 3' in whole[0] and whole[1] == ["count", "query(5)"]
    assert "query(137) = -1" in zoomed and not any("open" in label for label in zoomed)


def test_the_url_brings_the_view_back_and_holds_no_text_of_the_programs():
    recording = stage(QUERIES)
    look = """seen.push(location.hash, rows(), boxes(":not(.above)"), timeline(), cells("slowest"),
                        document.getElementById("search").value);"""
    left = visit(recording, """
        choose("cashier [101]"); named("th button", "Self").click(); type("u");
        named("#rows td", "query").click(); all("#slowest tr")[0].click();""" + look)
    assert left[1:4] == [["query", "count"], ["query"], [["count", "query(5)"]]]
    assert not re.search("query|cashier", left[0])
    assert visit(recording, look, url=left[0]) == left
    nonsense = "#thread=__proto__&zoom=99&function=constructor&sort=x&from=9&to=1&search=<b>("
    assert visit(recording, 'seen.push(boxes("div").length, all("b").length)', url=nonsense) == [
        8, 0]


def test_the_page_of_a_diff_is_red_where_it_grew_and_blue_where_it_shrank():
    base = stage("thread 1 t\n  a 10us\n  b 20us\n  gone 5us", name="base.data")
    other = stage("thread 1 t\n  a 30us\n  b 10us")
    assert visit(base, r"""
        const hue = name => {
          const [red, , blue] = named("#flame div", name).style.background.match(/\d+/g);
          return Number(red) > Number(blue) ? "red" : "blue";
        };
        seen.push(hue("a"), hue("b"), cells("rows").map(row => row.slice(-3)));
    """, "--diff", other.path) == ["red", "blue", [
        ["+20.000 us", "", "a"], ["-5.000 us", "-1", "gone"], ["-10.000 us", "", "b"]]]


def test_the_page_of_samples_lists_their_lines():
    assert visit(stage_lines(), 'seen.push(cells("lines")[0])', "--samples") == [
        ["60.0%", "60.0%", "shop.c:4  weigh"]]


@pytest.fixture
def sql(plain_cc):
    return plain_cc(WORKLOADS / "sql.c", "-O2", "-g", "-l:libsqlite3.a", "-lm")


def report_rows(recording, *options):
    return json.loads(recording.view("report", "--format=json", *options))["functions"]


def test_pprof_agrees_with_report(calltrail, sql, tmp_path):
    run("go", "build", "-o", "pprof", "github.com/google/pprof", timeout=600,
        env={"GO111MODULE": "off", "GOPATH": DEBIAN_GO_SOURCES, "GOFLAGS": "",
             "GOCACHE": tmp_path / "go"}).checked()

    def top(recording, kind, *options):
        recording.view("dump", "--format=pprof", "-o", "profile")
        printed = run("./pprof", "-top", "-nodefraction=0", "-symbolize=none",
                      f"-sample_index={kind}", *options, "profile").checked().stdout
        return {name: (int(own), int(total)) for own, total, name in re.findall(
            r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*)$", printed, re.M)}

    trace = calltrail.record("--no-event", "-P", ".", sql, 200)
    rows = report_rows(trace)
    assert top(trace, "time", "-unit=ns") == {
        row["name"]: (row["self_ns"], row["total_ns"]) for row in rows if row["total_ns"]}
    assert {name: calls for name, (calls, _) in top(trace, "calls").items()} == trace.calls()
    assert sorted(top(stage(HOSTILE), "calls")) == sorted(["main", *PRINTED_NAMES])


@pytest.mark.skipif(not DUCKDB, reason="duckdb is not installed; conda-forge has it as duckdb-cli")
def test_the_manuals_query_runs_over_several_recordings(calltrail, sql):
    traces = [calltrail.record("--no-event", "-P", ".", "-a", sql, size) for size in (10, 60)]
    for number, trace in enumerate(traces):
        trace.view("dump", "--format=csv", "-o", f"{number}.csv")
    query = re.search(r"```sql\n(.*?)```", (ROOT / "doc" / "exports.md").read_text(), re.S)[1]
    answer = json.loads(run(DUCKDB, "-json", "-c", query).checked().stdout)
    expected = {(trace.info()["recording id"], row["name"]): (row["calls"], row["self_ns"])
                for trace in traces for row in report_rows(trace, "--compensate=no")}
    assert len(answer) == 6 and len({row["recording"] for row in answer}) == 2
    for row in answer:
        figures = int(row["calls"]), int(row["self_ns"])
        assert figures == expected[row["recording"], row["function"]]
