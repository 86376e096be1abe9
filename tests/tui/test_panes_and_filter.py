"""The source pane, the histogram and the filter prompt."""

import os
from pathlib import Path

import pytest

from support.shop import stage_lines
from support.staged import stage

SOURCE = "// A tool.\r\nint brew(void)\r\n{\r\n\treturn 1;\t// 茶\r\n}\r\n"


def brewing(source):
    return stage("thread 1 t\n  main 1us\n    brew 9us", {"brew": (source.resolve(), 2)})


def test_the_source_pane_follows_the_selection(tui):
    Path("brew.c").write_text(SOURCE)
    terminal = tui(brewing(Path("brew.c")))
    terminal.press("o")
    terminal.expect("""
        ── brew.c:2 ────────────────────────────────────────────────────────────────────
             1  // A tool.
             2▸ int brew(void)
             3  {
             4          return 1;       // 茶
             5  }
    """, slice(10, -1))
    terminal.press("u")
    terminal.wait_for("no source line is known for main")
    terminal.press("o")
    terminal.wait_until_gone("── Source")


@pytest.mark.parametrize("make, message", [
    (lambda path: None, "cannot open"), (os.mkfifo, "is no source file"),
    (lambda path: path.write_text("short"), "the file has changed"),
])
def test_a_source_that_cannot_be_shown_gets_a_reason(tui, make, message):
    make(Path("brew.c"))
    terminal = tui(brewing(Path("brew.c")), size=(200, 24))
    terminal.press("o")
    terminal.wait_for(message)


def test_the_editor_opens_at_the_line_and_gives_the_screen_back(tui):
    source = Path("it's $brew.c").resolve()
    Path("editor").write_text('printf "%s\\n" "$@" >words; echo editing; read line')
    terminal = tui(brewing(source), env={"EDITOR": "sh editor --wait"})
    terminal.press("O")
    terminal.wait_for("^editing")
    terminal.press("Enter")
    terminal.expect_selection("brew")
    assert Path("words").read_text().splitlines() == ["--wait", "+2", str(source)]


def test_the_histogram_shows_one_slow_call_among_many(tui):
    terminal = tui(stage("thread 1 t\n  get 3us x1000\n  get 5us x500\n  get 100us"))
    terminal.press("H")
    terminal.expect("""
        ── Latency of get ×1,501 ───────────────────────────────────────────────────────
        p50 3.000 us  p90 5.024 us  p99 5.024 us  max 100.000 us
        ████████
        ████████
        ████████ ████████
        ████████ ████████                            ▁▁▁▁▁▁▁▁
        1.0k     500                                 1
        ▏2.0us   ▏4.1us   ▏8.2us   ▏16us    ▏33us    ▏66us    ▏131us
    """, slice(10, -1))


def test_a_wide_screen_has_both_panes_side_by_side(tui, shop):
    terminal = tui(shop, size=(140, 30))
    terminal.press("o H")
    terminal.wait_for("^── Source ─+  ── Latency of compare ×100 ─+$")


def test_a_filter_applies_to_every_view_and_keeps_the_selection(tui, shop):
    terminal = tui(shop)
    terminal.press("u")
    terminal.type(":-F serve -N log -D 2\r")
    terminal.expect("""
        [1 Calls] 2 Timeline  3 Graph  4 Flame  5 Report  6 Info   -F serve -N log -D 2
        shop [100] › serve
        670.000 us  84% ██████▊  ▾ shop [100]  4 calls
         40.000 us   6% ▌          ▸ serve(1) = 0
        620.000 us  93% ███████▍   ▾ serve(2) = -1
        600.000 us  97% ███████▊       lookup("coffee") = 7
    """, slice(0, -1))
    terminal.expect_selection("coffee")
    terminal.press("2")
    terminal.wait_for(r"^▏ser… ▏serve\n.*▏lookup\n\n")
    terminal.press("5")
    terminal.wait_for(r"Function\n.* 2 .* serve\n.* 2 .* lookup\n\n")
    terminal.press(": C-u Enter")
    terminal.wait_for(" 100 .* compare")


@pytest.mark.parametrize("options", [
    "-t 50us", "-N lookup", "-C compare", "-H serve", "--tid 101", "-r 100us~200us",
])
def test_a_filter_leaves_as_many_calls_as_in_the_report(tui, shop, options):
    calls = shop.calls(*options.split())
    terminal = tui(shop, "--report", "-f", "call")
    terminal.type(f":{options}\r")
    terminal.wait_for(f"{options}\n.*Function\n(.+\n){{{len(calls)}}}\n")
    for function, count in calls.items():
        terminal.wait_for(f"^ +{count} .* {function}$")


@pytest.mark.parametrize("view", "12")
def test_isolating_a_call_leaves_the_report_of_that_call(tui, shop, view):
    terminal = tui(shop)
    terminal.press("u")
    terminal.press(view)
    terminal.wait_for(rf"\[{view} (.*\n)+.*lookup")
    terminal.press("i 5")
    terminal.wait_for(r"--tid 100 -r \d+ns.*\n.*Function\n")
    terminal.wait_for(r"^600.000 us +100.000 us +1 .* lookup$")
    terminal.wait_for(r"^500.000 us +500.000 us +100 .* compare$")
    assert "load" not in terminal.screen() and "work" not in terminal.screen()
    terminal.press("i")
    terminal.wait_for("select a call first")


@pytest.mark.parametrize("end, remark", [("50us", "goes on"), ("5ms", "unfinished")])
def test_a_call_that_a_range_cuts_is_told_from_one_that_never_returned(tui, end, remark):
    terminal = tui(stage("""
        thread 1 t
          main 2us
            step 20us x5
            exit 2us ...
    """), "-r", f"10us~{end}")
    terminal.wait_for(f"main  began earlier  {remark}$")


def test_the_prompt_adds_to_the_options_of_the_command_line(tui, shop):
    terminal = tui(shop, "-N", "serve", "--tid", "100")
    terminal.wait_for(r"shop \[100\]  9 calls")
    terminal.type(":-t 15us\r")
    terminal.wait_for(r"shop \[100\]  4 calls")
    assert "worker" not in terminal.screen()


def test_a_mistake_is_pointed_at_and_can_be_mended(tui, shop):
    terminal = tui(shop)
    terminal.type(":-t 50xs\r")
    terminal.wait_for(r"expected a unit.*\n    50xs\n      \^\nfilter: -t 50xs")
    terminal.press("Left BSpace u Enter")
    terminal.wait_for(r"shop \[100\]  5 calls")


def test_a_filter_that_matches_nothing_suggests_a_name(tui, shop):
    terminal = tui(shop)
    terminal.type(":-F srve\r")
    terminal.wait_for("matches no function.*did you mean serve")


@pytest.mark.parametrize("typed, title", [
    ("-F srve", "shop.data"), ("-Fsrve -D 2", "-D 2"), ("-t 1us --filter=srve", "-t 1us"),
    ("-F 'srve;log' -L x.c", "-F log"), ("-N nope@depth=1", "shop.data"),
])
def test_the_title_leaves_out_what_is_ignored(tui, shop, typed, title):
    terminal = tui(shop)
    terminal.type(f":{typed}\r")
    terminal.wait_for("is\\s+ignored")
    terminal.wait_for(f"Info +{title}$")


def test_an_option_that_the_prompt_cannot_apply_is_refused(tui, shop):
    terminal = tui(shop)
    terminal.type(":--srcline\r")
    terminal.wait_for("--srcline belongs on the command line")


def test_b_shows_the_sampled_lines_with_their_source_then_modules_and_threads(tui):
    Path("shop.c").write_text("".join(f"line {number}\n" for number in range(1, 40)))
    terminal = tui(stage_lines(Path.cwd()))
    terminal.press("b Enter")
    terminal.wait_for(r"Sampled line\n +3.000 ms +3.000 ms +60% \S+ +shop.c:4  weigh$")
    terminal.wait_for(r"^ 60.0%     4▸ line 4$")
    for shown in ("Module\n.* staged$", r"Thread\n.* shop \[100\]$", "Sampled line"):
        terminal.press("b")
        terminal.wait_for(shown)


def test_every_view_copes_with_a_filter_that_leaves_nothing(tui, shop):
    terminal = tui(shop)
    terminal.type(":-t 1s\r")
    for key in "12345":
        terminal.press(f"{key} o H")
        terminal.wait_for(rf"\[{key} (.*\n)+.*No calls to show")
        terminal.press("Down Enter l + / x Enter E s End g m BSpace")
    terminal.press("q")
    assert terminal.status() == 0


def test_time_off_the_cpu_is_a_row_but_no_call_with_or_without_a_filter(tui):
    terminal = tui(stage("""
        thread 1 t
          main 1us
            wait 0us
              !linux:sched-out
              +9us
              !linux:sched-in
    """))
    terminal.wait_for(r"2 calls\n(.*\n)+  9.000 us .* linux:schedule$")
    terminal.type(":-F wait\r")
    terminal.wait_for(r"1 call\n.* wait\n  9.000 us .* linux:schedule$")
