"""Did it get worse: --fail-above, graph --diff, the differential flame graph, stripped builds."""

import itertools
import json
import re

import pytest

from support.output import mentions
from support.process import run
from support.shop import lines
from support.staged import BUDGET_UNPATCHED, stage

NAMES = itertools.count()


def staged(calls, **settings):
    """`calls` are those of main, with ; between lines."""
    script = "thread 1 shop\n  main 2us\n" + "".join(f"    {line}\n" for line in calls.split(";"))
    return stage(script, name=f"{next(NAMES)}.data", chunk_size=1000, **settings)


def verdict(calltrail, base, other, *options):
    result = calltrail("report", "-d", base.path, "--diff", other.path, "--fail-above", "10%",
                       "--format=json", *options)
    grown = [(each["name"], each["measure"]) for each in json.loads(result.stdout)["regressions"]]
    assert result.status == (3 if grown else 0), result.stderr
    assert all(f"  {name}: " in result.stderr for name, _ in grown)
    return grown


def pause(event, time):
    return f";  !linux:{event};  +{time};  !linux:sched-in"


STEADY = "load 1ms x10;"


@pytest.mark.parametrize("base, other, grown", [
    ("f 1ms x20", "f 1ms x20", []),
    ("f 2ms x20", "f 1ms x10", []),
    ("f 1us x100", "f 1us x111", [("f", "calls")]),
    ("f 1us x100", "f 1us x110", []),
    ("f 1us x2", "f 1us x5", []),
    ("f 1us", "f 1us;g 1us x50", [("g", "calls")]),
    (STEADY + "f 1ms x20", STEADY + "f 1200us x20", [("f", "own_ns")]),
    (STEADY + "f 1ms x20", STEADY + "f 1080us x20", []),
    ("f 10ms", "f 20ms", [("f", "own_ns")]),
    ("f 10ms", "f 13ms", []),
    ("f 100us", "f 900us", []),
    ("big 1s;f 1ms", "big 1s;f 9ms", []),
    (STEADY + "f 1ms x20", STEADY + "f 1ms x19;f 6ms", []),
    (STEADY + "f 1ms x20", STEADY + "f 1ms x19;f 60ms", [("f", "own_ns")]),
    (STEADY + "f 1ms x20", "load 1200us x10;f 1200us x20", []),
    ("f 1ms", "f 1ms" + pause("sched-out", "9ms"), [("f", "own_ns")]),
    ("f 1ms", "f 1ms" + pause("sched-out (pre-empted)", "9ms"), []),
    ("f 500us;g 500us", "f 1200us;g 1200us", [("main", "total_on_cpu_ns")]),
    ("f 10ms", "f 17ms", [("f", "own_ns")]),
    ("f 10ms", "f 17ms" + pause("sched-out (pre-empted)", "9ms"), []),
    ("#big 1000000, f 1000", "#big 1000000, f 1200", []),
    ("#big 1000000, f 1000", "#big 1000000, f 1500", [("f", "calls")]),
], ids=["equal", "better", "more calls", "at the limit", "few calls", "new function",
        "each call slower", "each call a little slower", "one call doubles", "one call's noise",
        "under a millisecond", "a small share", "a hiccup", "a stall", "a slow machine", "blocked",
        "pre-empted", "spread thinly", "an idle machine", "a busy machine", "a minor count",
        "a minor count by half"])
def test_growth_fails_and_noise_passes(calltrail, base, other, grown):
    assert verdict(calltrail, staged(base), staged(other)) == grown


@pytest.mark.parametrize("event, grown", [
    ("sched-out (pre-empted)", set()), ("sched-out", {"join", "work"})])
def test_waiting_for_a_thread_that_the_machine_delays_is_noise(calltrail, event, grown):
    def joining(ms):
        return stage(f"""
            thread 1 t
              join 0us
                !linux:sched-out
                +{ms + 5}ms
                !linux:sched-in
            thread 2 t
              work 5ms
                !linux:{event}
                +{ms}ms
                !linux:sched-in
        """, name=f"{ms}.data")

    assert {name for name, _ in verdict(calltrail, joining(1), joining(50))} == grown


def test_the_failure_names_the_function_its_figures_and_its_caller(calltrail):
    base = staged("a 0us;  f 2ms;b 0us;  f 2ms")
    result = calltrail("report", "-d", base.path, "--fail-above=10", "--diff",
                       staged("a 0us;  f 2ms;b 0us;  f 8ms").path)
    assert result.status == 3 and re.search(r"\+6.000 ms +\+0 +f$", result.stdout, re.M)
    assert ("f: own time grew from 4.000 ms to 10.000 ms (+150.0%), most of all under b"
            in result.stderr)


def test_the_floors_and_the_filters_choose_what_counts(calltrail):
    base, other = staged("f 100us;g 1us x2"), staged("f 900us;g 1us x3")
    assert verdict(calltrail, base, other, "--noise-floor=500us") == [("f", "own_ns")]
    assert verdict(calltrail, base, other, "--noise-floor=1") == [("g", "calls")]
    assert verdict(calltrail, base, other, "--noise-floor=1", "-N", "g") == []


def test_a_partial_count_is_not_judged_and_an_empty_recording_does_not_pass(calltrail):
    base, other = staged("f 1us", cullings=[("f", BUDGET_UNPATCHED)]), staged("f 1us x99")
    result = calltrail("report", "-d", base.path, "--diff", other.path, "--fail-above=1").checked()
    assert "leaves out 1 function" in result.stderr
    result = calltrail("report", "-d", base.path, "--diff", other.path, "--fail-above=1", "-t1s")
    assert result.status == 1 and "no calls to compare" in result.stderr


def test_samples_are_compared_within_their_error(calltrail):
    def sampled(count):
        return staged("f 1ms" + ";  *f" * count, facts={"sample_period_ns": "1000000"})

    assert verdict(calltrail, sampled(5), sampled(10), "--samples") == []
    assert verdict(calltrail, sampled(100), sampled(200), "--samples") == [("f", "own_ns")]


@pytest.mark.parametrize("words, complaint", [
    ("report --fail-above 10%", "needs --diff"), ("report --diff x --fail-above ten", "percentage"),
    ("report --diff x --fail-above=-5", "percentage"), ("report --noise-floor 5", "--fail-above"),
    ("graph --diff x --task", "exclude"), ("graph --diff absent", "absent does not exist"),
    ("dump --diff x --format=csv", "html or"), ("dump --diff absent --format=html", "absent"),
])
def test_a_mistake_is_refused(calltrail, words, complaint):
    result = calltrail(*words.split(), "-d", staged("f 1us").path)
    assert result.status == 1 and complaint in result.stderr


@pytest.fixture
def pair():
    return (staged("load 5us;  read 9us;serve 2us x2;  cook 10us;old 3us"),
            staged("load 5us;  read 4us;serve 2us x2;  cook 10us x3;  log 1us"))


def test_the_graph_shows_the_path_that_grew_first(pair):
    assert lines(pair[0].view("graph", "--diff", pair[1].path))[2:] == [
        "  BASE TOTAL  DIFF TOTAL       CHANGE   (CALLS) FUNCTION",
        "   43.000 us   77.000 us   +34.000 us : program",
        "   43.000 us   77.000 us   +34.000 us : (1) main",
        "   24.000 us   66.000 us   +42.000 us :  +-(2) serve",
        "   20.000 us   60.000 us   +40.000 us :  |  +-(2 -> 6) cook",
        "                2.000 us    +2.000 us :  |  +-(0 -> 2) log",
        "    3.000 us                -3.000 us :  +-(1 -> 0) old",
        "   14.000 us    9.000 us    -5.000 us :  +-(1) load",
        "    9.000 us    4.000 us    -5.000 us :    (1) read"]


def test_the_graph_of_a_diff_takes_a_function_and_filters_and_prints_json(pair):
    def tree(*options):
        def brief(node):
            return (node["name"], node["diff_calls"], node["diff_self_ns"],
                    *map(brief, node["children"]))

        printed = pair[0].view("graph", "--diff", pair[1].path, "--format=json", *options)
        return brief(json.loads(printed)["root"])

    assert tree("serve") == ("serve", 0, 0, ("cook", 4, 40000), ("log", 2, 2000))
    assert tree("main", "-D", "2") == (
        "main", 0, 0, ("serve", 0, 0), ("old", -1, -3000), ("load", 0, 0))
    assert tree("-F", "load") == ("program", 0, 0, ("load", 0, 0, ("read", 0, -5000)))


def test_folded_stacks_have_a_count_for_each_side(pair):
    assert set(lines(pair[0].view("dump", "--diff", pair[1].path, "--format=flame-graph"))) == {
        "main 2 2", "main;serve 4 4", "main;serve;cook 20 60", "main;serve;log 0 2",
        "main;old 3 0", "main;load 5 5", "main;load;read 9 4"}


def source(functions):
    """Each is a name, a number of statements that sets its size, and how often it is called."""
    return "volatile int sink;\n" + "".join(
        f"void {name}(void) {{ {'sink++; ' * size}}}\n" for name, size, _ in functions
    ) + "int main(void) {\n" + "".join(
        f"for (int i = 0; i < {calls}; i++) {name}();\n" for name, _, calls in functions) + "}"


OLD = [("a", 1, 20), ("b", 2, 30), ("c", 3, 40), ("d", 4, 50)]


@pytest.fixture
def counted(plain_cc, calltrail):
    def record(functions, name, strips=True):
        program = plain_cc(source(functions), "-Wl,--build-id", *["-s"] * strips, name=name)
        return calltrail.record("--count", "--no-libcall", program)

    return record


def compared(calltrail, base, other):
    result = calltrail("report", "-d", base.path, "--diff", other.path, "--fail-above=10",
                       "--format=json")
    rows = json.loads(result.stdout)["functions"]
    return result, sorted((row["base_calls"], row["other_calls"]) for row in rows
                          if max(row["base_calls"], row["other_calls"]) > 1)


def test_counted_runs_name_the_function_that_is_called_more(counted, calltrail):
    base = counted(OLD, "old", strips=False)
    assert verdict(calltrail, base, counted(OLD, "same", strips=False)) == []
    assert verdict(calltrail, base, counted([*OLD[:3], ("d", 4, 99)], "new", strips=False)) == [
        ("d", "calls")]


@pytest.mark.parametrize("strips_base", [True, False])
def test_stripped_builds_are_paired_although_every_address_moves(counted, calltrail, strips_base):
    new = [("first", 9, 2), ("a", 1, 20), ("b", 7, 90), *OLD[2:]]
    result, calls = compared(calltrail, counted(OLD, "old", strips_base), counted(new, "new"))
    assert calls == [(0, 2), (20, 20), (30, 90), (40, 40), (50, 50)]
    assert result.status == 3 and mentions(result.stderr, "paired by size", "cannot be")
    [name] = re.findall(r"^  (.*): calls grew from 30 to 90", result.stderr, re.M)
    assert re.fullmatch(r"old\+0x\w+ \(now \+0x\w+\)" if strips_base else "b", name)


def test_builds_with_nothing_in_common_are_not_paired_but_their_sum_is_judged(counted, calltrail):
    other = counted([(name, size + 20, 2 * calls) for name, size, calls in OLD], "new")
    result, calls = compared(calltrail, counted(OLD, "old"), other)
    assert all(0 in pair for pair in calls) and len(calls) == 8
    assert result.status == 3 and "size and order" not in result.stderr
    assert mentions(result.stderr, "cannot be paired", "unpaired functions together: calls grew")


def test_one_stripped_build_under_two_names_is_paired_without_a_remark(counted, calltrail):
    base = counted(OLD, "old")
    run("cp", "old", "copy").checked()
    result, calls = compared(calltrail, base, calltrail.record("--count", "--no-libcall", "./copy"))
    assert calls == [(count, count) for _, _, count in OLD]
    assert result.status == 0 and "pair" not in result.stderr
