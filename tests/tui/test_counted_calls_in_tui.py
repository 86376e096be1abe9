"""The TUI on calls that were counted and not timed."""

from support.counted import stage_mixed, stage_only_counts


def test_with_only_counts_it_starts_in_the_report_and_has_no_trees(tui):
    terminal = tui(stage_only_counts())
    terminal.wait_for(r"^ +Calls▾Share +Function\n +125 .* cook\n +3 .* serve\n +1 .* main$")
    for key in ("1", "2", "3", "4", "S", "Enter"):
        terminal.press("Tab")
        terminal.wait_for(r"\[6 Info\]")
        terminal.press(f"Tab {key}")
        terminal.wait_for(r"\[5 Report\](.*\n)+that view needs a call tree")


def test_the_calls_view_and_its_search_pass_over_counts(tui):
    terminal = tui(stage_mixed())
    terminal.wait_for(r"10\.000 us [^▸▾]* serve\n *20\.000 us .* linux:schedule$")
    terminal.type("/calltrail\r")
    terminal.wait_for("nothing matches")
    terminal.press("End Right Right Down 2")
    terminal.wait_for(r"\[2 Timeline\]")
    assert "calltrail:" not in terminal.screen()


def test_the_report_has_counted_calls_and_says_when_a_filter_leaves_them_out(tui):
    terminal = tui(stage_mixed(), "--report")
    terminal.wait_for(r"1152 .* tiny \[culled\]\n.* gone \[unpatched\]\n +10 .* hot \[counted\]$")
    terminal.press("End H")
    terminal.wait_for("no call of this function was timed")
    terminal.press("H Enter")
    terminal.wait_for("No calls to show")
    terminal.press("5")
    terminal.type(":-D 1\r")
    terminal.wait_for("1163 counted calls are left out")
    terminal.press("6")
    terminal.wait_for("number of calls +: 1168")
