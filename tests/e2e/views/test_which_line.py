"""Which line, module or thread took the time, and when the trace cannot say."""

import json
import shutil
from pathlib import Path

import pytest

from support import kernel
from support.output import mentions
from support.process import run
from support.shop import SHOP, lines, stage_lines
from support.staged import stage

needs_perf = pytest.mark.skipif(kernel.lacks_perf(), reason="perf_event_open is refused here")


def rows_by(recording, what, *options):
    listed = json.loads(recording.view("report", "--by", what, "--format=json", *options))
    return {row.pop("name"): row for row in listed[f"{what}s"]}


def test_samples_have_inlined_frames_and_other_views_do_not(calltrail):
    recording = stage_lines()
    assert kernel.folded_samples(recording) == {
        "main;serve;weigh": 2, "main;serve;weigh;abs": 1, "main;serve": 1, "count": 1}
    rows = recording.rows("--samples")
    assert {name for name in rows if rows[name].get("inlined")} == {"weigh", "abs"}
    assert "weigh (inlined) [staged]" in recording.view("report", "--samples")
    assert set(recording.rows()) == {"main", "serve", "count"}
    assert "ignored" in calltrail("report", "--samples", "-F", "weigh", "-d", recording.path).stderr


def test_a_line_gets_the_samples_of_the_system_code_that_is_inlined_into_it():
    assert lines(stage_lines().view("report", "--samples", "--by", "line")) == lines("""
            Self   Self time     Samples     Total  Total time  Line [Function]
        ========  ==========  ==========  ========  ==========  ====================
          60.00%    3.000 ms           3    60.00%    3.000 ms  shop.c:4 [weigh]
          20.00%    1.000 ms           1    20.00%    1.000 ms  shop.c:21 [serve]
          20.00%    1.000 ms           1    20.00%    1.000 ms  staged:? [count]
           0.00%                       0    80.00%    4.000 ms  staged:? [main]
           0.00%                       0    60.00%    3.000 ms  shop.c:20 [serve]
    """)


def test_samples_by_thread_and_module_take_filters_and_sort_keys():
    recording = stage_lines()
    threads = rows_by(recording, "thread", "--samples", "-s", "func")
    assert [(name, row["tid"], row["samples"]) for name, row in threads.items()] == [
        ("cashier", 101, 1), ("shop", 100, 4)]
    assert rows_by(recording, "module", "--samples", "--tid", "100")["staged"]["total_ns"] == 4e6
    assert list(rows_by(recording, "line", "-F", "count")) == ["staged:?"]


def test_a_modules_total_counts_once_and_waiting_is_no_modules_own():
    modules = rows_by(stage(SHOP + "        !linux:sched-out\n        +9us\n"
                                   "        !linux:sched-in"), "module")
    assert {name: (row["total_ns"], row["self_ns"], row["calls"]) for name, row in modules.items()
            } == {"staged": (95000, 86000, 10), "[off the CPU]": (9000, 9000, 0)}


@pytest.mark.parametrize("mode", [[], ["--count"]], ids=["timed", "counted"])
def test_a_library_call_counts_for_the_library(plain_cc, calltrail, mode):
    library = plain_cc.library("int twice(int n) { return 2 * n; }", name="libtwice.so")
    program = plain_cc("int twice(int); int main(void) { return twice(twice(twice(0))); }", library)
    modules = rows_by(calltrail.record("--no-event", *mode, program), "module")
    assert {name: row["calls"] for name, row in modules.items()} == {"prog": 1, "libtwice.so": 3}
    assert (modules["prog"]["total_ns"] is None) == bool(mode)


@pytest.mark.parametrize("options, complaint", [
    ("--by file", "module"), ("--by line", "record --sample"), ("--by module --task", "--task"),
    ("--by module -f p99", "self-share"),
])
def test_a_mistake_is_refused(calltrail, options, complaint):
    result = calltrail("report", "-d", stage(SHOP).path, *options.split())
    assert result.status == 1 and complaint in result.stderr


@pytest.mark.parametrize("words, cpu_ms, says", [
    ("report", 100, True), ("graph", 100, True), ("report", 25, False),
    ("report -D 1", 100, False), ("report -r 1ms~", 100, False),
])
def test_a_trace_that_covers_little_of_the_run_suggests_samples(calltrail, words, cpu_ms, says):
    recording = stage("thread 1 t\n  main 10ms", facts={"user_ns": str(cpu_ms * 10**6)})
    result = calltrail(*words.split(), "-d", recording.path).checked()
    assert mentions(result.stderr, "cover only 10% of the run", "record --sample") == says
    assert bool(result.stderr) == says


INLINED = """#include <time.h>
    static volatile unsigned long sink;
    static inline __attribute__((always_inline)) void divide(void)
    {
        for (int i = 0; i < 100000; i++) sink = (sink + 77) / (i | 3); /* the cause */
    }
    static inline __attribute__((always_inline)) void step(void) { divide(); sink++; }
    int main(void) { for (clock_t end = clock() + 80000; clock() < end;) step(); }
"""


@needs_perf
@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "-U . --no-libcall"], ids=["traced", "untraced"])
def test_the_line_in_an_inlined_function_is_found_after_the_program_is_gone(
    cc, calltrail, options
):
    program = cc(INLINED, "-g")
    trace = calltrail.record("--sample", *options.split(), program)
    program.unlink()
    name, row = next(iter(rows_by(trace, "line").items()))
    assert (name, row["function"]) == ("prog.c:5", "divide") and row["self_share"] > 60
    assert kernel.samples_in(kernel.folded_samples(trace), "main;step;divide$") > 20


@needs_perf
@pytest.mark.slow
def test_lines_come_from_a_debug_file_and_their_lack_is_explained(plain_cc, calltrail):
    program = plain_cc(INLINED, "-O2", "-g", "-Wl,--build-id")
    Path("kept").mkdir()
    shutil.copy(program, "kept")
    run("strip", "-g", program).checked()
    trace = calltrail.record("--sample", program)
    for options in ("--by=line", "--samples"):
        result = calltrail("report", options, "-d", trace.path)
        assert mentions(result.stderr, "prog has no source lines", "-g")
    assert next(iter(rows_by(trace, "line", "--with-syms", "kept"))) == "prog.c:5"


@needs_perf
@pytest.mark.slow
def test_optimised_rust_shows_more_than_main(calltrail):
    Path("prog.rs").write_text("""fn mix(x: u64) -> u64 { x.wrapping_mul(48271) % 1000003 }
        fn main() {
            let count = std::env::args().count() as u64 * 20_000_000;
            println!("{}", (0..count).fold(1, |sum, i| mix(sum ^ i)));
        }""")
    run("rustc", "-O", "-g", "prog.rs").checked()
    trace = calltrail.record("--sample", "./prog")
    assert next(iter(rows_by(trace, "line"))) == "prog.rs:1"
    rows = trace.rows("--samples")
    assert rows["prog::mix"]["total_share"] > 50 and rows["prog::mix"]["inlined"]
    assert rows.get("[calltrail]", {}).get("total_share", 0) < 50
