"""The timeline and the flame graph."""

import re

import pytest

from support.staged import stage


def test_the_timeline_has_a_flame_chart_for_each_thread(tui, shop):
    terminal = tui(shop)
    terminal.press("u 2")
    terminal.expect("""
        600.000 us at 120.000 us  lookup("coffee") = 7
        ▏0 us               ▏200 us             ▏400 us             ▏600 us
        shop [100] ───────────────────────────────▾─────────────────────────────────────
        ▏main
        ▏load ▏se…▏▏serve                                                        ▏repo…
         ▏pa…  ▏ ▏  ▏lookup                                                     ▏  ▏
                         ▏compare░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░
        worker [101] ───────────────────────────────────────────────────────────────────
        ▏work
             ▏lookup   ▏flush
    """)


def test_keys_move_between_the_calls_of_the_timeline(tui, shop):
    terminal = tui(shop)
    terminal.press("u 2")
    for keys, details in [
        ("Up", r"620.000 us at 115.000 us  serve\(2\) = -1"), ("Left", "10.000 us .* tidy"),
        ("Left Left", r"60.000 us .* load\("), ("u", "800.000 us .* main"), ("l l", "600.* lookup"),
        ("Down", "5.000 us .* compare"), ("Left p u u u Left l Left Left n", "400.000 us .* work"),
        ("l", "200.000 us .* flush"), ("Up Up", "800.000 us .* main"),
    ]:
        terminal.press(keys)
        terminal.wait_for(f"^{details}")


def test_the_timeline_zooms_and_pans(tui, shop):
    terminal = tui(shop)
    terminal.press("u 2")
    for keys, ruler in [
        ("+", "▏300 us +▏400 us +▏500 us"), ("]", "▏400 us +▏500 us +▏600 us"),
        ("Home", "▏0 us +▏100 us +▏200 us +▏300 us"), ("-", "▏0 us +▏200 us +▏400 us +▏600 us"),
        ("End + +", "▏600 us +▏650 us +▏700 us +▏750 us"),
        ("0", "▏0 us +▏200 us +▏400 us +▏600 us"),
    ]:
        terminal.press(keys)
        terminal.wait_for(f"^ *{ruler}$")


def test_a_short_call_is_zoomed_to_when_it_is_found(tui, shop):
    terminal = tui(shop)
    terminal.press("Home 2 / parse Enter")
    terminal.wait_for("^10.000 us at 15.000 us  parse")
    terminal.press(">")
    terminal.wait_for("^10.000 us at 25.000 us  parse")
    terminal.wait_for("▏parse +▏parse +▏parse")
    terminal.press("Enter")
    terminal.wait_for("^▏ +▏parse {60,}▏")


def test_the_timeline_scrolls_through_many_threads(tui):
    terminal = tui(stage("".join(f"thread {n} t\n  f{n} 1ms\n" for n in range(1, 41))))
    terminal.press("2" + " n" * 39)
    terminal.wait_for(r"^t \[38\]  38 of 40 ─+\n▏f38\s+t \[39\].*\s+▏f39\s+t \[40\].*\s+▏f40")


def test_the_flame_graph_merges_threads_and_zooms(tui, shop):
    terminal = tui(shop)
    terminal.press("4")
    terminal.expect("""
        compare  500.000 us, 41.7% of all, self 500.000 us, ×100
        ▏shop
        ▏main                                                ▏work
        ▏serve                                      ▏lo…▏re… ▏flush        ▏look…
        ▏lookup                                  ▏  ▏p… ▏
        ▏compare
    """)
    terminal.press("Up Up Right Enter")
    terminal.expect("""
        load  60.000 us, 5.0% of all, self 20.000 us, ×1
        ▏shop
        ▏main
        ▏load
        ▏parse
    """)
    terminal.press("-")
    terminal.wait_for("^▏main\n▏serve +▏load ▏repo…▏$")
    terminal.press("0 End")
    terminal.wait_for("^lookup  100.000 us")


def test_the_flame_graph_zooms_to_a_match_that_is_too_narrow(tui, shop):
    terminal = tui(shop)
    terminal.press("4 / tidy Enter")
    terminal.expect_selection("^▏tidy$")


def test_the_timelines_marker_keeps_off_the_heading(tui):
    terminal = tui(stage("".join(f"thread {n} t\n  a 1us\n  b 1us\n  c 6us\n" for n in range(9))))
    terminal.press("2 Left")
    terminal.wait_for("^1.000 us at 1.000 us  b")
    terminal.wait_for(r"^t \[0\]  1 of 9 ─+▾?─+$")
    terminal.press("Left")
    terminal.wait_for("^1.000 us at 0.000 us  a")
    terminal.wait_for(r"^t \[0\]  1 of 9 ─+$")


IDLE = """
    thread 1 t
      work 30us
    thread 2 idle
      rest 0us
        !linux:sched-out
        +90us
        !linux:sched-in
"""


@pytest.mark.parametrize("view", "2345")
def test_waiting_has_a_colour_that_no_function_has(tui, view):
    terminal = tui(stage(IDLE))
    terminal.press("3 Home E" if view == "3" else view)
    terminal.wait_for(rf"\[{view} (.*\n)+.*linux:schedule")
    blue = r"\x1b\[(?:44|38;5;33)m[^\x1b]*?(linux:schedule|rest|work)"
    assert re.findall(blue, terminal.styled()) == ["linux:schedule"]


@pytest.mark.parametrize("options, first", [([], "work"), (["-s", "total"], "linux:schedule")])
def test_idle_threads_do_not_head_the_report(tui, options, first):
    tui(stage(IDLE), "--report", *options).wait_for(f"Function\n.* {first}$")
