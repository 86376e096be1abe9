"""report's figures, fields, orders and formats."""

import csv
import os

import pytest

from support.process import run
from support.shop import HOSTILE, HOSTILE_NAMES, SHOP, lines, words
from support.staged import stage
from support.tracer import CALLTRAIL, WORKLOADS

SLOWER_SHOP = SHOP.replace("cook 10us", "cook 30us").replace("4us", "1us")


def test_a_recursive_function_counts_its_outermost_calls_in_its_total():
    assert words(stage(SHOP, chunk_size=3).view("report")) == words("""
        Total time   Self time       Calls  Function
        ==========  ==========  ==========  ====================
         78.000 us    2.000 us           1  main
         72.000 us    6.000 us           3  serve
         66.000 us   66.000 us           4  cook
          8.000 us    8.000 us           1  count
          4.000 us    4.000 us           1  open
    """)


def test_every_field_has_its_figure():
    fields = ("total,total-avg,total-min,total-max,self,self-avg,self-min,self-max,call,size,"
              "total-stdv,self-stdv,total-min-ts,total-max-ts,self-min-ts,self-max-ts,p50,p90,p99")
    assert stage(SHOP).rows("-f", fields)["cook"] == {
        "total_ns": 66000, "total_avg_ns": 18000, "total_min_ns": 6000, "total_max_ns": 46000,
        "self_ns": 66000, "self_avg_ns": 16500, "self_min_ns": 6000, "self_max_ns": 40000,
        "calls": 4, "size": 64, "total_stdv": 45.13, "self_stdv": 41.41,
        "total_min_ts_ns": 1000050000, "total_max_ts_ns": 1000030000,
        "self_min_ts_ns": 1000050000, "self_max_ts_ns": 1000030000,
        "p50_ns": 10000, "p90_ns": 46000, "p99_ns": 46000}


def test_percentiles_of_many_calls_are_within_one_percent():
    calls = "".join(f"\n  step {time}us x30" for time in range(1, 101))
    row = stage("thread 1 busy" + calls, chunk_size=500).rows("-f", "p50,p90,p99")["step"]
    assert list(row.values()) == pytest.approx([50000, 90000, 99000], rel=0.01)


@pytest.mark.parametrize("options, order", [
    ("-s self", "cook count serve open main"),
    ("-s call,func", "cook serve count main open"),
    ("-s func", "cook count main open serve"),
    ("-s p50", "main serve cook count open"),
    ("-s self-min", "count cook open main serve"),
    ("--avg-total -s min", "main serve count cook open"),
    ("--avg-self", "cook count open main serve"),
    ("--avg-total -s stdv,func", "cook serve count main open"),
])
def test_rows_come_in_the_order_asked_for(options, order):
    assert list(stage(SHOP).rows(*options.split())) == order.split()


@pytest.mark.parametrize("options, total, own", [
    ("-N cook", 72000, 6000), ("-t 20us", 48000, 2000), ("-r 11us~35us", 24000, 4000),
    ("-r 31us~33us", 2000, 0)])
def test_hidden_calls_are_still_callees_and_a_range_cuts_calls(options, total, own):
    row = stage(SHOP, chunk_size=3).rows(*options.split())["serve"]
    assert (row["total_ns"], row["self_ns"]) == (total, own)


def test_threads_have_a_row_each():
    assert words(stage(SHOP).view("report", "--task"))[2:] == words("""
        78.000 us 78.000 us 100 9 shop
         8.000 us  8.000 us 101 1 cashier
    """)


def test_a_histogram_counts_calls_by_powers_of_two():
    assert lines(stage(SHOP).view("report", "--histogram", "cook")) == lines("""
        # cook: 4 calls
        # min   6.000 us, p50  10.000 us, p90  46.000 us, p99  46.000 us, max  46.000 us
                From       Below       Calls  Distribution
          ==========  ==========  ==========  ====================
            4.096 us    8.192 us           1  ####################
            8.192 us   16.384 us           2  ########################################
           16.384 us   32.768 us           0
           32.768 us   65.536 us           1  ####################
    """)


@pytest.mark.parametrize("options, expected", [
    ("", "+40.000 us cook\n-3.000 us open"),
    ("--diff-policy percent", "-75.00% open\n+60.61% cook"),
    ("--diff-policy no-abs,percent", "+60.61% cook\n-75.00% open"),
    ("--diff-policy full",
     "66.000 us 106.000 us +40.000 us cook\n4.000 us 1.000 us -3.000 us open"),
    ("--diff-policy percent --sort-column 0", "+60.61% cook\n-75.00% open"),
])
def test_a_difference_is_the_other_less_the_base(options, expected):
    printed = stage(SHOP).view("report", "--diff", stage(SLOWER_SHOP, name="other").path,
                               "-F", "cook", "-F", "open", "-f", "total", *options.split())
    assert words(printed)[-2:] == words(expected)


def test_names_stay_text_in_csv_and_json():
    recording = stage(HOSTILE)
    cells = [row[-1] for row in csv.reader(recording.view("report", "--format=csv").splitlines())]
    assert {'say "hi"', "'=SUM[A1]", "a,b;c"} < set(cells)
    assert set(recording.rows()) == {"main", *HOSTILE_NAMES}


@pytest.mark.parametrize("options, message", [
    ("-s totl", "unknown sort key 'totl'; choose from total,"),
    ("-f +cals", "+cals\n     ^"),
    ("--histogram cok", "did you mean cook"),
    ("--task --histogram cook", "exclude each other"),
    ("--compensate", "does not say what tracing a call cost"),
    ("--diff nowhere", "nowhere does not exist"),
])
def test_a_mistake_is_named(calltrail, options, message):
    result = calltrail("report", "-d", stage(SHOP).path, *options.split())
    assert result.status == 1 and message in result.stderr


@pytest.fixture
def fib(plain_cc, calltrail):
    """Over a million records, which several threads share."""
    return calltrail.record("-P", ".", plain_cc(WORKLOADS / "fib.c", "-O1"), 28)


def test_compensation_takes_the_measured_cost_from_each_call(fib):
    cost = float(fib.info()["cost of a call"].split()[0]) + 0.1  # it is shown rounded
    plain, compensated = fib.rows("--compensate=no")["main"], fib.rows()["main"]
    taken = plain["total_ns"] - compensated["total_ns"]
    assert 0 < taken <= cost * (fib.calls().total() + 1)


def test_tiny_hot_functions_get_a_hint_that_works(calltrail):
    tiny = stage("thread 1 busy\n  main 2us\n    tiny 20ns x30000", chunk_size=60000)
    assert calltrail("report", "-d", tiny.path).stderr.endswith("record with -U tiny\n")
    assert calltrail("report", "-d", stage(SHOP, name="shop").path).stderr == ""


@pytest.mark.parametrize("cost, is_tiny", [("25", False), ("600", True)])
def test_what_counts_as_tiny_grows_with_the_cost_of_a_call(calltrail, cost, is_tiny):
    busy = stage("thread 1 busy\n  main 2us\n    step 500ns x30000", chunk_size=60000,
                 facts={"call_cost_ns": cost})
    assert ("-U step" in calltrail("report", "-d", busy.path).checked().stderr) == is_tiny


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_many_cores_give_what_one_gives(fib):
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0)), CALLTRAIL]
    for view in ("report", "report -f all -r 1ms~", "report -D 9", "graph -f all", "graph fib"):
        assert fib.view(*view.split()) == run(*one_core, *view.split(), "-d", fib.path).stdout
