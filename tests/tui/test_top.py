"""top, on a program that does what it is told."""

import re
import time
from pathlib import Path

import pytest

from support.output import mentions
from support.process import is_running, wait_until
from support.programs import CHAIN, SERVER
from support.terminal import Terminal
from support.tracer import CALLTRAIL


@pytest.fixture
def top(plain_cc):
    def start(*options):
        terminal = Terminal(CALLTRAIL, "top", "-P", ".", "--no-libcall", *options, plain_cc(SERVER))
        terminal.wait_for("2 threads: prog")
        wait_until(Path("orders").exists, "the program")
        return terminal

    return start


def test_it_has_a_help_that_any_key_leaves(top):
    with top() as terminal:
        terminal.press("h")
        terminal.wait_for(r"^ s +sort by the next column(.*\n)+ Longest +the time")
        terminal.press("q")
        terminal.wait_for("Longest +Function")


def test_it_shows_rates_and_latencies_and_sorts_by_them(top):
    with top("--window", "60s") as terminal:
        start = time.monotonic()
        Path("orders").write_text("0\n" * 99 + "300\nw\n")
        longest = r"(?:([3-9]\d\d\.\d+) ms|([\d.]+) +s)"
        ms, seconds = terminal.wait_for(
            rf"^ +[\d.]+% +[\d.]+ +[\d.]+ ms +[\d.]+ [um]s +{longest}  handle$").groups(0)
        assert float(ms) / 1000 + float(seconds) <= time.monotonic() - start
        terminal.press("s")
        terminal.wait_for(r"Calls/s▾.*\n +[\d.]+% +[\d,]{5,} .* leaf$")
        terminal.type("/pars\r")
        terminal.wait_for(r"Function\n.* parse\n\n")
        assert "ready" not in terminal.screen()


def test_calls_leave_the_window_unless_it_is_paused(top):
    with top("--window", "1s") as terminal:
        # On a busy machine, one call might leave the window before it is drawn.
        wait_until(lambda: Path("orders").write_text("0\n") and " handle\n" in terminal.glimpse(),
                   "a call in the window")
        terminal.wait_until_gone(" handle$")
        terminal.press("Space")
        terminal.wait_for("^ paused")


@pytest.mark.parametrize("key, status", [("q", 0), ("C-c", 130)])
def test_quitting_ends_the_program_and_prints_its_output(top, key, status):
    with top() as terminal:
        Path("orders").write_text("0\n")
        terminal.wait_for(" handle$")
        terminal.press(key)
        assert terminal.status() == status
        assert not is_running(int(re.findall(r"ready (\d+)", terminal.screen())[0]))


def test_a_thread_that_has_yet_to_wake_takes_no_cpu(plain_cc, calltrail):
    if "sched" not in calltrail.record("sleep", "0.01").view("dump"):
        pytest.skip("context switches cannot be recorded here")
    program = plain_cc("#include <unistd.h>\nint main(void) { pause(); }")
    with Terminal(CALLTRAIL, "top", "--window", "1s", program) as terminal:
        terminal.wait_for(r"^ +0\.0% +0 +pause$")


def test_the_last_figures_of_a_short_program_stay(plain_cc):
    with Terminal(CALLTRAIL, "top", "-P", ".", plain_cc(CHAIN)) as terminal:
        terminal.wait_for(r"^ ended (.*\n)+.* puts$")
        terminal.press("q")
        assert terminal.status() == 0
        assert "in b" in terminal.screen()


def test_a_program_that_is_not_there_is_named():
    with Terminal(CALLTRAIL, "top", "./absent") as terminal:
        assert terminal.status() != 0
        assert "absent" in terminal.screen()


def test_without_a_terminal_it_runs_nothing(calltrail):
    result = calltrail("top", "echo", "ran")
    assert (result.status, result.stdout) == (1, "")
    assert mentions(result.stderr, "needs a terminal")
