"""`doctor` says yes to just those things that then work."""

import os
import re

import pytest

from support.output import mentions
from support.process import Process, run
from support.programs import CHAIN, REFUSE
from support.tracer import CALLTRAIL, Tracer, copy_calltrail


def verdicts(result):
    """By name: yes or no, and the advice."""
    rows = re.findall(r"^(\S.{13}) (\w+) .*\n(?: +(.*)\n)?", result.stdout, re.M)
    return {name.strip(): (verdict, advice) for name, verdict, advice in rows}


def test_it_covers_each_facility_and_every_no_comes_with_advice(calltrail):
    found = verdicts(calltrail("doctor").checked())
    assert found.keys() >= {"clock", "ptrace", "perf events", "tracefs", "CET"}
    assert found["tracing"] == ("yes", "")
    assert all(bool(advice) == (verdict == "no") for verdict, advice in found.values())
    assert not os.path.exists("calltrail.data")


@pytest.mark.parametrize("name, options", [
    ("perf events", ""), ("tracefs", "--no-sched -E sched:sched_switch@kernel"), ("ftrace", "-k"),
])
def test_it_agrees_with_record(plain_cc, calltrail, name, options):
    works = calltrail.record(*options.split(), plain_cc(CHAIN)).result.stderr == ""
    assert works == (verdicts(calltrail("doctor"))[name][0] == "yes")


def test_it_agrees_with_attaching(calltrail):
    with Process("sleep", 60) as sleeper:
        works = calltrail("record", "-p", sleeper.pid, "--duration", "10ms").status == 0
    assert works == (verdicts(calltrail("doctor"))["ptrace"][0] == "yes")


@pytest.mark.parametrize("call, mask, name, status", [
    ("ptrace", "0", "ptrace", 0), ("perf_event_open", "0", "perf events", 0),
    ("madvise", "MADV_WIPEONFORK", "tracing", 1),
])
def test_a_refused_system_call_is_named(plain_cc, call, mask, name, status):
    result = run(plain_cc(REFUSE, f"-DCALL=SYS_{call}", f"-DMASK={mask}"), CALLTRAIL, "doctor")
    assert result.status == status
    verdict, advice = verdicts(result)[name]
    assert verdict == "no"
    assert mentions(advice, f"{call}|perf_event_paranoid")


def test_a_missing_runtime_is_a_failure(tmp_path):
    alone = Tracer(copy_calltrail(tmp_path))
    os.unlink("libmcount.so")
    result = alone("doctor")
    assert result.status == 1
    assert "libmcount.so" in verdicts(result)["tracing"][1]
