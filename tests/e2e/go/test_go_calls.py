"""Go programs that calltrail starts."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from support.runtimes.go import VERSIONS
from support.kernel import lacks_perf
from support.output import mentions
from support.process import run
from support.programs import CHAIN
from support.tracer import Recording

OWN = "-P ^main\\."
FIB_10 = 177
BUILDS = {
    "plain": [],
    "stripped": ["-ldflags=-s -w"],
    "pie": ["-buildmode=pie"],
    "stripped pie": ["-buildmode=pie", "-ldflags=-s -w"],
    "unoptimised": ["-gcflags=-N -l"],
}


def lines_by_task(trace, *options):
    """Each task's lines of `replay`, without times and waits."""
    tasks = defaultdict(list)
    for line in trace.view("replay", "--no-sched", "-f", "tid", *options).splitlines()[1:]:
        if match := re.match(r"\s*\[\s*(\d+)\] \| (.*)", line):
            tasks[int(match[1])].append(match[2])
    return tasks


def slow_on(version, *cases):
    """A build with other flags compiles Go's library anew, so one version stands for all."""
    return [pytest.param(version, case, marks=pytest.mark.slow) for case in cases]


@pytest.mark.parametrize("go, build", [
    ("system", "plain"), ("system", "stripped"),
    *(case for version in VERSIONS for case in slow_on(version, "plain", "stripped")),
    *slow_on("1.26", "pie", "stripped pie"), *slow_on("1.22", "unoptimised")], indirect=["go"])
def test_every_call_is_seen_and_the_runtime_is_not(go, calltrail, build):
    trace = calltrail.record_unchanged(go.build("cases", *BUILDS[build]), "shapes")
    calls = trace.calls()
    assert [calls[f"main.{name}"] for name in ("fib", "pick", "relay", "leaf")] == [5, 10, 1, 2]
    assert calls["fmt.Fprintln"] == 1
    assert not [name for name in calls if name.startswith("runtime.")]
    assert "main.main;main.shapes;main.pick;main.relay;main.leaf" in trace.paths()
    assert "unwound" not in trace.view("replay", "-F", "main.shapes")
    assert re.search(r"main\.relay\(\).*main\.go:\d+", trace.view("replay", "--srcline"))


@pytest.mark.parametrize("go, options", [
    ("system", ""), ("system", "--clock=none"), ("system", "--num-thread 2"),
    *(case for version in VERSIONS for case in slow_on(version, "")),
    *slow_on("1.26", "-a", "--ring 256M", "--no-sched", "-e", "--sample", "-F main.worker")],
    indirect=["go"])
def test_a_goroutine_is_whole_wherever_it_ran(go, calltrail, options):
    trace = calltrail.record(*OWN.split(), *options.split(), go.build("cases"), "crowd",
                             env={"GOMAXPROCS": 8, "GOGC": 10})
    assert trace.counts("main.worker", "main.descend", "main.fib") == [50, 202000, 2000 * FIB_10]
    tasks = lines_by_task(trace, "-F", "^main.worker$", "-D", 2).values()
    assert len(tasks) == 50
    for lines in tasks:
        turns = re.findall(r"(?m)^ *main\.(?:descend|fib)", "\n".join(lines))
        assert turns == ["  main.descend", "  main.fib"] * (len(turns) // 2)
    assert max(path.count(";main.descend") for path in trace.paths()) == 101
    assert not re.search(r"unwound|resumed", trace.view("replay", "-F", "^main.worker$", "-D", 3))


def test_goroutines_stay_whole_while_threads_come_and_go(go, calltrail):
    trace = calltrail.record("-P", "^main.(mover|leaf)$", go.build("cases"), "churn",
                             env={"GOMAXPROCS": 8})
    assert trace.info()["number of tasks"] == "1600"
    assert trace.calls("-F", "main.mover")["main.leaf"] == 8000


def test_goroutines_have_their_own_ids(go, calltrail):
    trace = calltrail.record(*OWN.split(), go.build("cases"), "panics")
    assert "goroutine 1 [running]" in trace.result.stdout
    assert "main.main() {" in lines_by_task(trace)[1]
    assert "main.quitter" not in trace.view("replay", "--tid", 1)
    assert "goroutine 1" in trace.view("report", "--task")


def test_time_spent_parked_is_no_functions_own(go, calltrail):
    rows = calltrail.record(*OWN.split(), go.build("cases"), "sleeper").rows("--compensate=no")
    sleeper, parked = rows["main.sleeper"], rows["go:parked"]
    assert sleeper["total_ns"] >= 50e6 and parked["total_ns"] > 0
    waits = sum(row["total_ns"] for name, row in rows.items() if ":" in name)
    assert sleeper["total_ns"] - waits <= sleeper["self_ns"] < sleeper["total_ns"] - 1e6


def test_why_finds_the_place_where_a_goroutine_was_parked(go, calltrail):
    trace = calltrail.record(*OWN.split(), go.build("cases"), "requests")
    answer = trace.view("why", "main.request", "-t", "50ms")
    assert re.search(r"main\.sleeper .*> go:parked", answer) and "% blocked" in answer, answer


def test_panics_and_goexit_close_their_frames(go, calltrail):
    """The program prints its own stack traces, which must be those that it prints untraced."""
    trace = calltrail.record_unchanged(go.build("cases"), "panics")
    assert "main.(*pair).first" in trace.result.stdout
    replay = trace.view("replay")
    assert set(re.findall(r"(main\.[^ ]+) \*/ /\* unwound", replay)) >= {
        "main.fault", "main.through", "main.(*pair).first", "main.throw", "main.quitter"}
    assert "main.survive */ /* unwound" not in replay
    assert "main.main;main.panics;main.survive;main.cleanup" in trace.paths()


def test_a_fatal_fault_prints_the_same_stack(go, calltrail):
    program = go.build("cases")
    plain = run(program, "fault").stderr
    traced = calltrail.record("-P", "main", program, "fault", status=2).result.stderr
    assert "main.(*pair).first" in plain
    assert re.findall(r"pc=\w+|main\.go:.*", traced) == re.findall(r"pc=\w+|main\.go:.*", plain)


def test_a_goroutine_that_spins_in_hooks_can_be_preempted(go, calltrail):
    trace = calltrail.record(*OWN.split(), "-t", "1ms", go.build("cases"), "preempted",
                             env={"GOMAXPROCS": 2})
    assert trace.counts("main.preempted") == [1]


@pytest.mark.parametrize("options", [[], ["-a"]], ids=["plain", "-a"])
def test_the_programs_own_profile_names_its_functions(go, calltrail, options):
    calltrail.record(*OWN.split(), *options, "-t", "1s", go.build("cases"), "profile")
    top = go.run("tool", "pprof", "-top", "cpu.profile")
    assert re.search(r"flat%.*\n.*main\.fib\n", top), top


def test_values_are_shown(go, calltrail):
    trace = calltrail.record("-a", *OWN.split(), go.build("cases"), "values")
    lines = [line.strip() for line in lines_by_task(trace, "-F", "main.values", "-D", 2)[1]]
    assert [re.sub(r"\[(go.shape[^]]*|int|\.\.\.)\]", "", line) for line in lines[1:-1]] == [
        "main.numbers(-1, 2, true, 1.500000) = {4, 3.000000};",
        'main.many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, "last") = {"last", 10};',
        'main.slices([]int{len=9, 1, 2, 3, 4, 5, 6, 7, 8, ...}, "hey", []string{"a", "b"}, nil)'
        " = []int{1, 2};",
        'main.fail(0) = *errors.errorString{s="empty"};',
        'main.fail(1) = *fs.PathError{Op="open", Path="/nonexistent", ...};',
        "main.fail(2) = syscall.Errno{2};",
        "main.fail(3) = nil;",
        "main.(*pair).first(&main.pair{a=3, b=4}) = 3;",
        'main.generic("text", 7) = "text";',
        "main.(*box).Unwrap(&main.box{held=5}, 2, 3) = {5, 6};",
    ]


def test_specs_take_gos_registers_without_dwarf(go, calltrail):
    trace = calltrail.record("-P", "main.many", "-A", "main.many@arg2,arg9", "-R",
                             "main.many@retval/s", go.build("cases", *BUILDS["stripped"]), "values")
    assert lines_by_task(trace)[1] == ['main.many(2, 9) = "last";']


@pytest.mark.parametrize("mode", ["--count", "--cull"])
def test_counts_are_exact(go, calltrail, mode):
    trace = calltrail.record_unchanged(go.build("cases"), "hot", options=mode)
    assert trace.rows()["main.fib"]["calls"] == 7049155


def test_samples_lie_beneath_the_traced_calls(go, calltrail):
    if lacks_perf():
        pytest.skip("perf events are forbidden here")
    trace = calltrail.record("--sample", *OWN.split(), go.build("cases"), "hot")
    stacks = [line for line in trace.view("dump", "--samples", "--format=flame-graph").splitlines()
              if "main.fib" in line]
    assert stacks and all(line.count("main.main;") == 1 for line in stacks)


def test_a_method_is_named_as_go_prints_it(go, calltrail):
    name = "main.(*pair).first"
    trace = calltrail.record("-P", name, go.build("cases"), "values")
    assert trace.calls("-F", name) == {name: 1}
    assert trace.result.notices == ""


def test_what_is_safe_of_the_runtime_can_be_traced(go, calltrail):
    trace = calltrail.record_unchanged(go.build("cases"), "crowd", options="-P .",
                                       env={"GOMAXPROCS": 4, "GOGC": 10})
    assert trace.counts("main.fib", "runtime.GC") == [2000 * FIB_10, 10]
    assert trace.calls()["runtime.newstack"] > 50
    assert mentions(trace.view("info"), "functions left out")


@pytest.mark.parametrize("case", ["child", "replace"])
def test_a_child_with_no_environment_is_traced(go, plain_cc, calltrail, case):
    program = go.build("cases")
    assert calltrail.record_unchanged(program, case, plain_cc(CHAIN)).counts("a") == [1]
    trace = calltrail.record_unchanged(program, case, program, "shapes")
    assert trace.counts("main.main", "main.pick") == [2, 10]


def test_uftraces_format_keeps_two_programs_goroutines_apart(go, calltrail):
    program = go.build("cases")
    trace = calltrail.record(*OWN.split(), program, "child", program, "shapes")
    trace.view("dump", "--format=uftrace", "-o", "converted")
    assert Recording(Path("converted")).paths() >= {"main.main;main.child;main.fib",
                                                    "main.main;main.shapes;main.fib"}


def test_the_status_of_a_child_is_known(go, calltrail):
    trace = calltrail.record("sh", "-c", f"{go.build('cases')} exit; true")
    assert mentions(trace.view("report", "--task"), r"7.*cases exit")


@pytest.mark.parametrize("link", ["", pytest.param("-extldflags=-static", marks=pytest.mark.slow)])
def test_c_and_go_nest_in_each_other(go, calltrail, link):
    trace = calltrail.record_unchanged(go.build("withc", f"-ldflags={link}"))
    assert trace.counts("c_outer", "c_leaf", "main.callback", "c_spawn") == [5, 12, 5, 3]
    paths = {";".join(name for name in path.split(";") if re.match(r"c_|main\.[a-z]+$", name))
             for path in trace.paths()}
    turn = "c_outer;main.callback;main.inner"
    assert {f"main.main;{turn};{turn};c_leaf", f"main.main;{turn};c_outer;c_leaf",
            f"c_thread;{turn};c_leaf", "c_thread;c_leaf"} <= paths
    assert "unwound" not in trace.view("replay")
    assert not [name for name in trace.calls() if name.startswith(("x_cgo", "_cgo_"))]
    assert trace.counts("sigismember", "pthread_join") == [0, 3]


def test_the_exports_have_a_track_for_each_goroutine(go, calltrail):
    trace = calltrail.record("-P", "main.worker", go.build("cases"), "crowd")
    events = json.loads(trace.view("dump", "--chrome"))["traceEvents"]
    assert len({event["tid"] for event in events if event["name"] == "main.worker"}) == 50
    assert len(trace.info()["task list"]) < 200


@pytest.mark.slow
@pytest.mark.parametrize("go", ["system"], indirect=True)
def test_a_go_library_is_refused_and_runs(go, plain_cc, calltrail):
    Path("library.go").write_text('package main\nimport "C"\n//export twice\n'
                                  "func twice(n C.int) C.int { return 2 * n }\nfunc main() {}\n")
    go.run("build", "-buildmode=c-shared", "-o", "libtwice.so", "library.go", uses_cgo=True)
    program = plain_cc('#include <stdio.h>\nint twice(int);\n'
                       'int main(void) { printf("%d", twice(4)); }', Path("libtwice.so").resolve())
    trace = calltrail.record_unchanged(program, options="-P . -P .@libtwice")
    assert trace.counts("main", "twice") == [1, 1]
    assert mentions(trace.result.stderr, "libtwice.so is not traced: it is a Go library")


@pytest.mark.slow
@pytest.mark.parametrize("uses_cgo", [False, True], ids=["pure", "cgo"])
def test_a_deep_stack_is_collected_under_every_patch(go, calltrail, uses_cgo):
    Path("gopher.go").write_text("package main\n" + 'import "C"\n' * uses_cgo + """
        import ("fmt"; "runtime")
        func depth(n int) int { if n == 0 { runtime.GC(); return 0 }; return depth(n - 1) + 1 }
        func main() { c := make(chan int); go func() { c <- depth(100000) }(); fmt.Println(<-c) }
    """)
    go.run("build", "-gcflags=-l", "gopher.go", uses_cgo=uses_cgo)
    for command in (["./gopher"], ["env", "./gopher"]):
        trace = calltrail.record_unchanged(*command, options="-P .")
        assert trace.counts("main.depth") == [100001]


@pytest.mark.slow
@pytest.mark.parametrize("go", ["system"], indirect=True)
def test_go_for_aarch64_is_refused(go, calltrail, monkeypatch):
    monkeypatch.setenv("GOARCH", "arm64")
    listing = calltrail("patches", go.build("cases")).checked().stdout
    assert "main.fib: it is a Go program, and those are traced on x86-64 only" in listing
