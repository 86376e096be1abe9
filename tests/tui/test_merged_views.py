"""The graph, a function's callers and callees, the report and info."""

from support.staged import stage

GRAPH = """
    Total time Share         Function, longest first
      1.200 ms 100% ████████ ▾ shop
    800.000 us  67% █████▍     ▾ main ×1
    660.000 us  82% ██████▋    │ ▾ serve ×2
    620.000 us  94% ███████▌   │ │ ▾ lookup ×2
    500.000 us  81% ██████▌    │ │ │   compare ×100
     20.000 us   3% ▎          │ │   log ×2
     60.000 us   8% ▋          │ ▸ load ×1
     60.000 us   8% ▋          │ ▸ report ×1
     10.000 us   1% ▏          │   tidy ×1
    400.000 us  33% ██▋        ▸ work ×1
"""


def test_the_graph_merges_calls_by_path(tui, shop):
    terminal = tui(shop)
    terminal.press("G")
    terminal.expect(GRAPH)
    terminal.press("s")
    terminal.wait_for(r"first call(.*\n)+.*load(.*\n)+.*serve(.*\n)+.*tidy.*\n.*report")
    terminal.expect_selection("compare")


def test_search_in_the_graph_unfolds_the_way_to_each_match(tui, shop):
    terminal = tui(shop)
    for keys, selected in [("3", "compare"), ("/ log Enter", "log ×2"), (">", "33% .* log ×1"),
                           (">", "log ×2"), ("<", "33% .* log ×1")]:
        terminal.press(keys)
        terminal.expect_selection(selected)


def test_the_fields_of_the_graph_come_from_options_and_a_menu(tui, shop):
    terminal = tui(shop, "-f", "self,addr,total-max")
    terminal.press("3")
    terminal.wait_for("^ Self time      Address  Total max Share")
    terminal.wait_for("^120.000 us         1100 600.000 us  94% .* lookup ×2")
    terminal.press("f Enter Down Down Space")
    terminal.wait_for(r"\[x\] total\n  \[x\] self\n  \[ \] addr")
    terminal.press("Escape")
    terminal.wait_for("^Total time  Self time  Total max Share")


def test_a_function_shows_its_callers_and_callees(tui, shop):
    terminal = tui(shop)
    terminal.press("u g")
    terminal.expect("""
        Total time Share         Function, longest first
        720.000 us 100% ████████ ▾ Callers of lookup ×3
        620.000 us  86% ██████▉  │ ▾ serve ×2
        620.000 us 100% ████████ │ │   main ×2
        100.000 us  14% █▏       │   work ×1
        720.000 us 100% ████████ ▾ Called by lookup ×3
        500.000 us  69% █████▌       compare ×100
    """)
    terminal.press("Up g")
    terminal.wait_for("Callers of work")
    terminal.press("BSpace")
    terminal.wait_for("Callers of lookup")
    terminal.press("BSpace")
    terminal.expect_selection("coffee")


def test_a_recursive_function_is_among_its_own_callers_and_its_time_counts_once(tui):
    terminal = tui(stage("thread 1 t\n  main 0us\n    f 1us\n      f 1us\n        f 1us"))
    terminal.expect_selection(" f$")
    terminal.press("g")
    terminal.wait_for(r"3.000 us .* Callers of f ×3\n  3.000 us .* main ×1\n +0% .* f ×2\n")


def test_each_session_has_its_own_graph(tui):
    terminal = tui(stage("program 1 sh\n  wait 1us\nprogram 2 make\n  build 5us"))
    terminal.press("Home 3")
    terminal.wait_for("▾ make\n.*build")
    terminal.press("S")
    terminal.expect("""
            Total time      PID  Program
        ( )   1.000 us        1  /bin/sh
        (*)   5.000 us        2  /bin/make
    """)
    terminal.press("Up Enter")
    terminal.wait_for("▾ sh\n.*wait")


def test_the_report_sorts_by_each_column_in_turn(tui, shop):
    terminal = tui(shop, "--report")
    terminal.expect("""
        Total time▾ Self time      Calls Total share   Function
        800.000 us  10.000 us          1  67% █████▍   main
        720.000 us 220.000 us          3  60% ████▊    lookup
        660.000 us  20.000 us          2  55% ████▍    serve
        500.000 us 500.000 us        100  42% ███▍     compare
        400.000 us 100.000 us          1  33% ██▋      work
        200.000 us 200.000 us          1  17% █▍       flush
         60.000 us  20.000 us          1   5% ▍        load
         60.000 us  40.000 us          1   5% ▍        report
         40.000 us  40.000 us          3   3% ▎        log
         40.000 us  40.000 us          4   3% ▎        parse
         10.000 us  10.000 us          1   1% ▏        tidy
    """)
    for heading, second in [("Self time▾", "lookup"), ("Calls▾", "parse"), ("Function▾", "flush"),
                            ("Total time▾", "lookup")]:
        terminal.press("s")
        terminal.wait_for(f"{heading}.*\n.*\n.* {second}$")


def test_the_report_takes_fields_and_sort_keys(tui, shop):
    terminal = tui(shop, "--report", "-f", "total-max,p50", "-s", "p50")
    terminal.wait_for("^ Total max        p50▾Self share")
    terminal.wait_for("^600.000 us 100.000 us .* lookup$")
    terminal.press("f Enter q")
    terminal.wait_for("^Total time  Total max        p50▾")


def test_one_key_leads_from_a_row_to_the_slowest_call(tui, shop):
    terminal = tui(shop, "--report")
    terminal.press("/ ^log Enter m")
    terminal.wait_for(r"^shop \[100\] › main › report$")
    terminal.expect_selection("^20.000 us .* log$")
    terminal.press("BSpace")
    terminal.expect_selection("^40.000 us 40.000 us 3 .* log$")


def test_the_selection_carries_over_through_every_view_and_back(tui, shop):
    terminal = tui(shop)
    terminal.type("/milk\r")
    for view, selected in [
        ("1 Calls", "milk"), ("2 Timeline", "^▏lookup$"), ("3 Graph", "^100.000 us .* lookup ×1"),
        ("4 Flame", "^▏look…$"), ("5 Report", "^720.000 us .* lookup"), ("6 Info", "^$"),
        ("1 Calls", "milk"),
    ]:
        terminal.wait_for(rf"\[{view}\]")
        terminal.expect_selection(selected)
        terminal.press("Tab")


def test_a_path_of_the_graph_leads_to_its_first_call(tui, shop):
    terminal = tui(shop)
    terminal.press("3")
    terminal.expect_selection("compare ×100")
    terminal.press("Down 1")
    terminal.wait_for(r"tea.*\n.* log\n")
    terminal.expect_selection("^10.000 us 25% .* log$")


def test_the_report_opens_at_the_function_or_at_its_top(tui, shop):
    terminal = tui(shop)
    for key, selected in [("r", "compare$"), ("R", "main$"), ("Enter", "Called by main")]:
        terminal.press(key)
        terminal.expect_selection(selected)


def test_info_has_the_facts_and_the_threads(tui, shop):
    terminal = tui(shop)
    terminal.press("I End")
    terminal.wait_for(r"number of calls +: 118$")
    terminal.wait_for(r"\[ +101\]  worker")
