"""--overhead moves hot functions from timed to counted to unpatched, and harms no result."""

import contextlib
from pathlib import Path

import pytest

from support.attaching import attached, code_of, running
from support.output import mentions, without_marks
from support.process import run, wait_until
from support.tracer import CALLTRAIL, Recording

# Works until the file "stop" appears, and checks each result. With an argument, so does a fork.
HOT = r"""
    #include "hazard.h"
    KEEP void batch(void)
    {
        for (u64 i = 0; i < 20000; i++)
            CHECK(leaf(i) == i * 1103515245 + 12345);
    }
    KEEP void farewell(void) { leaf(0); NO_TAIL_CALL(); }
    int main(int argc, char **argv)
    {
        pid_t child = argc > 1 ? fork() : -1;
        long batches = 0;
        dprintf(1, child ? "ready %d\n" : "", getpid());
        for (; access("stop", F_OK); batches++)
            batch();
        farewell();
        if (child > 0)
            CHECK(wait_for(child) == 0);
        dprintf(1, "batches %ld\n", batches);
    }
"""


def batches_in(output):
    return sum(int(line.split()[1]) for line in output.splitlines() if line.startswith("batches"))


def await_row(path, row):
    wait_until(lambda: row in run(CALLTRAIL, "report", "-d", path, "-f", "call").stdout, row)


@contextlib.contextmanager
def launched(calltrail, *words):
    with calltrail.start("record", "--no-libcall", *words) as process:
        process.wait_for_output("\n")
        yield process, Recording(Path("calltrail.data").resolve())
        Path("stop").touch()
        process.wait().checked()
        process.said = process.stdout, process.stderr


@pytest.mark.timing
@pytest.mark.parametrize("forks", [[], ["fork"]])
def test_a_hot_function_is_counted_exactly(plain_cc, calltrail, forks):
    """Its caller does enough work for counts to be affordable, and too little for times."""
    work = 'for (int j = 0; j < 25; j++) { sum *= i; __asm__ volatile("" : "+r"(sum)); }'
    program = plain_cc(HOT.replace("i = 0;", "i = 0, sum = 1;").replace(
        "CHECK(leaf(i) == i * 1103515245 + 12345);", f"{{ leaf(i); {work} }}"), "-O2")
    with launched(calltrail, "--overhead", "80", program, *forks) as (process, trace):
        await_row(trace.path, "leaf [counted]")
    stdout, stderr = process.said
    calls = trace.calls()
    assert calls["leaf [counted]"] == batches_in(stdout) * 20000 + 1 + len(forks)
    assert calls["batch"] == batches_in(stdout)
    assert mentions(stderr, "80%", "timed to counted")


@pytest.mark.parametrize("options, forks", [("", []), ("", ["fork"]), ("--count", [])])
def test_under_a_small_budget_it_is_unpatched(plain_cc, calltrail, options, forks):
    words = [*options.split(), "--overhead", "2%", plain_cc(HOT, "-O2"), *forks]
    with launched(calltrail, *words) as (process, trace):
        await_row(trace.path, "leaf [unpatched]")
    stdout, stderr = process.said
    calls = without_marks(trace.calls())
    assert 0 < calls["leaf"] < batches_in(stdout) * 20000 + 1
    assert (calls["batch"], calls["farewell"]) == (batches_in(stdout), 1 + len(forks))
    assert mentions(stderr, "2%", "unpatched")


@pytest.mark.parametrize("options, kept", [("-t 1s", 0), ("-N batch", 1), ("-F farewell", 1),
                                           ("-D 2", 0), ("-C farewell", 0)])
@pytest.mark.parametrize("mode", ["--overhead 2", "--cull"])
def test_calls_that_the_filter_drops_are_never_counted(plain_cc, calltrail, mode, options, kept):
    """The large frame puts the calls beyond the range in which stubs hide them."""
    program = plain_cc(HOT.replace('access("stop", F_OK)', "batches < 100").replace(
        "for (u64 i = 0;", "volatile char large[200000]; large[0] = 0; for (u64 i = large[0];"),
        "-O2")
    trace = calltrail.record("--no-libcall", *mode.split(), *options.split(), program)
    assert without_marks(trace.calls()).get("leaf", 0) <= kept
    assert "leaf [counted]" not in trace.calls()


TWO_HOT = HOT.replace("KEEP void batch", "KEEP u64 twin(u64 x) { return leaf(x) + 1; }\n"
                      "KEEP void batch").replace("CHECK(leaf(i)", "CHECK(twin(i) - 1")


@pytest.mark.parametrize("options", ["-P . -P leaf", "-A leaf@arg1", "-R leaf@retval",
                                     "-T leaf@depth=5"])
def test_a_named_function_stays_timed(plain_cc, calltrail, options):
    program = plain_cc(TWO_HOT.replace("batch();", "batch(), usleep(2000);"), "-O2")
    with launched(calltrail, "--overhead", "5", *options.split(), program) as (process, trace):
        await_row(trace.path, "twin [")
    assert trace.calls()["leaf"] == batches_in(process.said[0]) * 20000 + 1


def test_attaching_has_a_budget_unless_functions_are_chosen(plain_cc):
    with running(plain_cc(HOT.replace("batch();", "batch(), usleep(1000);"), "-O2")) as process:
        original = code_of(process.pid)
        with attached(process.pid) as trace:
            await_row(trace.path, "leaf [")
        assert "20%" in trace.remarks()
        assert code_of(process.pid, original) == original
        for options in (["-P", "."], ["--overhead=none"]):
            with attached(process.pid, *options, "--duration", "400ms", until_exit=True) as trace:
                pass
            assert trace.calls()["leaf"] > 0
        Path("stop").touch()
        process.wait().checked()


@pytest.mark.parametrize("change", ["-P leaf", "-F leaf"])
def test_naming_a_function_later_brings_it_back(plain_cc, calltrail, change):
    program = plain_cc(HOT.replace("farewell();", """
        close(creat("stopped", 0600));
        while (access("go", F_OK))
            usleep(1000);
        farewell();"""), "-O2")
    with launched(calltrail, "--overhead", "2", program) as (process, trace):
        await_row(trace.path, "leaf [unpatched]")
        Path("stop").touch()
        wait_until(Path("stopped").exists, "the program")
        calltrail("-p", process.stdout.split()[1], *change.split()).checked()
        Path("go").touch()
    assert trace.tree("-N", "batch", root=None).split().count("leaf") == 1
