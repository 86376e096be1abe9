"""The calls view: single calls as a tree."""

import pytest

from support.staged import stage

NAMES = slice(2, -1)


def test_it_opens_folded_but_for_the_expensive_path(tui, shop):
    terminal = tui(shop)
    terminal.expect("""
        [1 Calls] 2 Timeline  3 Graph  4 Flame  5 Report  6 Info              shop.data
        shop [100] › main › serve › lookup
        800.000 us 100% ████████ ▾ shop [100]  115 calls
        800.000 us 100% ████████ │ ▾ main
         60.000 us   8% ▋        │   ▸ load("menu.txt") = 3
         40.000 us   5% ▍        │   ▸ serve(1) = 0
         10.000 us   1% ▏        │     tidy
        620.000 us  78% ██████▎  │   ▾ serve(2) = -1
        600.000 us  97% ███████▊ │   │ ▾ lookup("coffee") = 7
        500.000 us  83% ██████▋  │   │ │ ▸ compare ×100  longest 5.000 us
         10.000 us   2% ▏        │   │   log
         60.000 us   8% ▋        │   ▸ report
        400.000 us  50% ████     ▸ worker [101]  3 calls
         Enter fold  l slowest child  / search  : filter  o source       h help  q quit
    """, slice(None))
    terminal.expect_selection("compare ×100")


def test_keys_move_through_the_tree(tui, shop):
    terminal = tui(shop)
    for keys, selected in [
        ("u", "coffee"), ("n", "log"), ("p", "coffee"), ("k", r"serve\(2\)"),
        ("Up Up", r"serve\(1"), ("l", "tea"),
        ("j", "log"), ("Left", r"serve\(1"), ("Left Down", "tidy"),
        ("Home", "shop"), ("l l l", "coffee"), ("End", "worker"), ("Right Right", "work$"),
        ("PgUp", "shop"), ("PgDn", "work$"),
    ]:
        terminal.press(keys)
        terminal.expect_selection(selected)


def test_children_and_subtrees_fold_and_unfold(tui):
    terminal = tui(stage("""
        thread 1 t
          a 1us
            b 1us
              c 1us
                d 1us
    """))
    for keys, last_row in [("Home C", "▸ t"), ("Enter", "▸ a"), ("e", "▸ b"), ("E", " d"),
                           ("c", "▸ a"), ("Down Space", " d")]:
        terminal.press(keys)
        terminal.wait_for(f"{last_row}.*\n\n")


def test_a_run_unfolds_into_its_calls_and_events_stand_between_calls(tui, shop):
    terminal = tui(shop)
    terminal.press("Home Down C Enter Down E End E")
    terminal.expect("""
        800.000 us 100% ████████ ▾ shop [100]  115 calls
        800.000 us 100% ████████ │ ▾ main
         60.000 us   8% ▋        │   ▾ load("menu.txt") = 3
         40.000 us  67% █████▍   │   │ ▾ parse ×4  longest 10.000 us
         10.000 us  25% ██       │   │     parse
         10.000 us  25% ██       │   │     parse
         10.000 us  25% ██       │   │     parse
         10.000 us  25% ██       │   │     parse
         40.000 us   5% ▍        │   ▸ serve(1) = 0
         10.000 us   1% ▏        │     tidy
        620.000 us  78% ██████▎  │   ▸ serve(2) = -1
         60.000 us   8% ▋        │   ▸ report
        400.000 us  50% ████     ▾ worker [101]  3 calls
        400.000 us 100% ████████   ▾ work
        100.000 us  25% ██             lookup("milk") = 1
                                       tick
        200.000 us  50% ████           flush
    """, NAMES)


def test_a_loop_is_one_row_but_for_its_slow_call(tui):
    turns = "    read 1us\n    write 1us\n" * 300
    terminal = tui(stage(
        f"thread 1 t\n  main 0us\n    open 1us\n{turns}    read 1ms\n    write 1us\n{turns}"))
    terminal.expect("""
          2.202 ms 100% ████████ ▾ t [1]  1,204 calls
          2.202 ms 100% ████████   ▾ main
          1.000 us   0%                open
        600.000 us  27% ██▏          ▸ 600 short calls: read, write
          1.000 ms  45% ███▋           read
        601.000 us  27% ██▏          ▸ 601 short calls: write, read
    """, NAMES)


def test_what_the_trace_lacks_is_shown(tui):
    terminal = tui(stage("""
        thread 1 t
          main 10us
            ?7
            step 10us
            exit 0us ...
    """))
    terminal.expect("""
        15.000 us 100% ████████ ▾ t [1]  3 calls
        15.000 us 100% ████████   ▾ main  unfinished
                                      7 records are lost
        10.000 us  67% █████▍         step
         0.000 us   0%                exit  unfinished
    """, NAMES)


def test_search_goes_both_ways_through_all_threads_and_wraps_around(tui, shop):
    terminal = tui(shop)
    for keys, selected in [("Home / lookup Enter", "tea"), (">", "coffee"), ("n", "milk"),
                           (">", "tea"), ("<", "milk"), ("P", "coffee"), ("N", "tea")]:
        terminal.press(keys)
        terminal.expect_selection(selected)


@pytest.mark.parametrize("query, selected", [
    ("MILK|milk", "milk"), ("^fl.sh$", "flush"), ("-1", r"serve\(2\)"), ("tick", "tick"),
    ("serve(1)", r"serve\(1\)"), ('up("milk', "milk"), ('lookup("tea") = 2', "tea"),
    ("= 3", "load"), (r"^serve\(.*2", r"serve\(2\)"), ("worker [101]", "worker"),
])
def test_search_finds_values_events_and_patterns(tui, shop, query, selected):
    terminal = tui(shop)
    terminal.type(f"/{query}\r")
    terminal.expect_selection(selected)


def test_search_counts_its_matches_in_every_view_and_frees_n_when_it_ends(tui, shop):
    terminal = tui(shop)
    for keys, count in [("Home / lookup Enter", "1 of 3"), ("n n", "3 of 3"), ("N", "2 of 3"),
                        ("2 n", "3 of 3"), ("3 N", "1 of 2"), ("5 n", "1 of 1"),
                        ("1 Home / compare Enter N", "100 of 100"), ("N", "99 of 100")]:
        terminal.press(keys)
        terminal.wait_for(f"^ match {count}  /")
    terminal.press("Escape")
    terminal.wait_for("^ Enter fold")
    terminal.press("Home n")
    terminal.expect_selection("worker")


def test_search_tells_calls_apart_by_their_result(tui):
    terminal = tui(stage("thread 1 t\n  get(1) = 5 1us\n  a 1us\n  get(1) = 6 1us\n    b 1us"))
    terminal.type("/get(1) = 6\r")
    terminal.wait_for("match 1 of 1")
    terminal.expect_selection("= 6")


def test_search_goes_on_after_a_match_in_a_return_value(tui):
    terminal = tui(stage("thread 1 t\n  a = 77 1us\n    b 1us\n  c = 77 1us\n    d 1us"))
    for keys, selected in [("Home / 77 Enter", "a = 77"), (">", "c = 77"), ("<", "a = 77")]:
        terminal.press(keys)
        terminal.expect_selection(selected)


def test_search_without_a_match_says_so(tui, shop):
    terminal = tui(shop)
    terminal.type("/Lookup\r")
    terminal.wait_for("^nothing matches 'Lookup'")
    terminal.expect_selection("compare")


def test_search_reaches_one_call_among_many(tui):
    terminal = tui(stage("""
        thread 1 t
          main 1us
            step(1) 1us x7000
            step(42) 1us
            step(1) 1us x3000
    """, chunk_size=1000))
    terminal.type("/42\r")
    terminal.expect_selection(r"step\(42\)")
    terminal.press("u")
    terminal.expect_selection(r"step ×\d\d\d ")


def test_deep_calls_stay_on_the_screen(tui):
    levels = "".join(f"{'  ' * depth}f{depth} 1us\n" for depth in range(1, 300))
    terminal = tui(stage(f"thread 1 t\n{levels}"))
    terminal.type("/f299\r")
    terminal.expect_selection("f299$")
    terminal.wait_for(r"^t \[1\] › … › .* › f297 › f298$")
    terminal.press("Home")
    terminal.wait_for("▾ f10\n")
    terminal.wait_for("» f20$")


def test_a_long_line_is_cut_and_scrolls_sideways(tui):
    terminal = tui(stage(f'thread 1 t\n  say("{"x" * 70}end") 1us'))
    terminal.wait_for("xxx…$")
    terminal.press("] ]")
    terminal.wait_for(r'^  1.000 us 100% ████████ x+end"\)$')


def test_unfolding_everything_stops_at_a_limit_and_says_so(tui):
    terminal = tui(stage("thread 1 t\n  a 1us x2500\n    b 1us", chunk_size=1000))
    terminal.press("Home E")
    terminal.wait_for("2000 rows are unfolded")
