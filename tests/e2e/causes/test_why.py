"""Why is it sometimes slow? Most recordings here are staged, so that their times are known."""

import itertools
import json
import os
import re
import shlex

import pytest

from support.process import run
from support.staged import stage
from support.tracer import CALLTRAIL, WORKLOADS


serials = itertools.count()


def requests(*kinds):
    """A thread that makes these calls, each given as its lines."""
    lines = [line for kind in kinds for line in kind.strip("\n").splitlines()]
    margin = min(len(line) - len(line.lstrip()) for line in lines if line.strip())
    return stage("thread 100 shop\n  main 1us\n" + "".join(
        f"    {line[margin:]}\n" for line in lines if line.strip()),
        name=f"requests{next(serials)}")


def why(recording, *words):
    return json.loads(recording.view("why", "--format=json", *words))


def ranked(answer):
    return [(" > ".join(path["path"]), round(path["share"]), path["extent"])
            for path in answer["paths"]]


USUAL = """
    serve("get") 10us x{}
      parse 500us
      lookup 20us
"""
REFILL = """
    serve("scan") 10us x{}
      parse 500us
      lookup 20us
        refill 0us
          read_disk 0us
            read 600us
            decode 300us
      log 100us
"""


def test_paths_are_ranked_by_the_difference_and_not_by_their_time():
    recording = requests(USUAL.format(198), REFILL.format(2))
    answer = why(recording, "serve")
    assert [answer[key] for key in ("calls", "slow_calls", "slow_ns", "typical_ns")] == [
        200, 2, 1530_000, 530_000]
    assert ranked(answer) == [("lookup > refill > read_disk", 90, "whole"), ("log", 10, "whole")]
    assert [(part["path"][-1], part["share"]) for part in answer["paths"][0]["parts"]] == [
        ("read", 60), ("decode", 30)]
    [value] = answer["values"]
    assert [value[key] for key in ("name", "relation", "value", "slow_matching", "typical_matching")
            ] == ["arg1", "==", '"scan"', 2, 0]
    assert re.search(r"90.0% +900.000 us +0 +1 / 0 +lookup > refill > read_disk\n",
                     recording.view("why", "serve"))


def test_more_calls_slower_code_and_skipped_work_are_told_apart():
    answer = why(requests("""
        serve 10us x99
          step 10us x2
          hash 10us
          cache 100us
    """, """
        serve 10us
          step 10us x72
          hash 410us
    """), "serve")
    assert ranked(answer) == [("step", 70, "whole"), ("hash", 40, "whole"), ("cache", -10, "whole")]
    assert [answer["paths"][0][key] for key in ("slow_calls", "typical_calls")] == [72, 2]
    own = why(requests("serve 10us x99\n  hash 1us", "serve 90us\n  hash 1us"), "serve")
    assert ranked(own) == [("serve", 100, "own-code")]


def test_a_threshold_chooses_the_slow_calls_and_drops_none():
    recording = requests(USUAL.format(80), REFILL.format(20))
    answer = why(recording, "serve", "-t", "1ms", "--top", 3)
    assert (answer["calls"], answer["slow_calls"], len(answer["slowest"])) == (100, 20, 3)
    assert ranked(answer)[1] == ("log", 10, "whole")
    assert "none of them is slow" in recording.view("why", "serve", "-t", "1s")
    assert "no faster calls" in recording.view("why", "serve", "-t", "1us")


def test_the_filters_apply():
    recording = requests(USUAL.format(198), REFILL.format(2))
    assert ranked(why(recording, "serve", "-D", 3))[0] == ("lookup", 90, "whole")
    assert why(recording, "serve", "-r", "~5400us")["calls"] == 10


def test_each_listed_command_replays_its_call():
    recording = requests(USUAL.format(50), REFILL.format(1), USUAL.format(49))
    [first, *_] = why(recording, "serve")["slowest"]
    replay = run(CALLTRAIL, *shlex.split(first["replay"])[1:]).checked().stdout
    assert first["call"] == 'serve("scan")' and replay.count("read_disk() {") == 1
    assert replay.count("parse()") == 1


def test_a_size_sets_calls_apart_and_a_serial_number_does_not():
    sizes = [f"copy({size}) {size}us" for size in [*range(1, 298), 5000, 7000, 9000]]
    [value] = why(requests(*sizes), "copy")["values"]
    assert (value["relation"], value["value"]) == (">=", "5000")
    numbers = [f"copy({n}) {900 if n % 100 == 50 else 10 + n * 7 % 5}us" for n in range(300)]
    assert why(requests(*numbers), "copy")["values"] == []
    assert "5000" not in requests(*sizes).view("why", "copy", "--no-args")


def test_without_a_function_the_costliest_tails_come_first():
    recording = requests(USUAL.format(198), REFILL.format(2))
    rows = why(recording)["functions"]
    assert [(row["name"], row["tail_ns"], row["slow_calls"]) for row in rows] == [
        ("serve", 2_000_000, 2), ("lookup", 1_800_000, 2)]
    assert [row["name"] for row in why(recording, "-t", "1ms")["functions"]] == ["serve"]


def test_report_has_the_999th_permille():
    row = requests("serve 1us x998", "serve 50us", "serve 90us").rows("-f", "p99,p99.9")["serve"]
    assert row == {"p99_ns": 1000, "p99_9_ns": 50_000}


@pytest.mark.parametrize("words, said", [
    ("serv", "did you mean serve"), ("serve parse", "one function"), ("--samples", "--samples")])
def test_mistakes_are_named(calltrail, words, said):
    result = calltrail("why", "-d", requests(USUAL.format(3)).path, *words.split())
    assert result.status == 1 and said in result.stderr


def test_a_real_program_read_by_several_threads(plain_cc, calltrail):
    trace = calltrail.record("-A", "serve", plain_cc("""
        #include <unistd.h>
        struct request { int number, kind; };
        void step(void) {}
        void flush(void) { for (int i = 0; i < 40000; i++) step(); usleep(300000); }
        void serve(struct request *request)
        {
            for (int i = 0; i < 1000; i++) step();
            if (request->kind == 9) flush();
        }
        int main(void)
        {
            for (int i = 1; i <= 600; i++)
                serve(&(struct request){ i, i % 150 == 75 ? 9 : i % 3 });
        }
    """, "-g"))
    answer = why(trace, "serve", "-t", "300ms")
    top = answer["paths"][0]
    assert answer["calls"] == 600 and top["path"][0] == "flush" and top["source"] == "prog.c:5"
    assert [(value["name"], value["value"]) for value in answer["values"]] == [("arg1.kind", "9")]
    alone = run("taskset", "-c", min(os.sched_getaffinity(0)), CALLTRAIL, "why", "-d",
                trace.path, "--format=json", "serve", "-t", "300ms").checked()
    assert json.loads(alone.stdout)["paths"] == answer["paths"]


@pytest.mark.parametrize("options", [[], ["--locks", "-A", "serve@arg1", "-R", "mix@retval"]])
def test_passing_over_the_calls_between_the_chosen_changes_no_answer(plain_cc, calltrail, options):
    trace = calltrail.record(*options, "-P", ".", plain_cc(WORKLOADS / "locks.c"), 30_000)
    for function in ("serve", "mix"):
        # A filter makes every record take the slow way.
        whole, filtered = (why(trace, function, *words) for words in ([], ["-D", 100]))
        assert whole["paths"] and whole["paths"] == filtered["paths"]
        assert whole["values"] == filtered["values"]


def test_of_calls_that_take_equally_long_the_first_count_as_slow():
    recording = requests(*(f"serve({number}) {20 if number % 10 else 10}us"
                           for number in range(1000)))
    assert [call["call"] for call in why(recording, "serve")["slowest"]][:3] == [
        "serve(1)", "serve(2)", "serve(3)"]
