"""replay's layout and options, on recordings whose times are given."""

import os

import pytest

from support.process import run
from support.shop import HOSTILE, SHOP, lines, words
from support.staged import stage
from support.terminal import Terminal
from support.tracer import CALLTRAIL

LONG = "thread 100 shop\n  main 2us\n    step 1us x20000"


def test_threads_are_merged_by_time_and_a_leaf_takes_one_line():
    assert lines(stage(SHOP, chunk_size=3).view("replay")) == lines("""
        # DURATION     TID      FUNCTION
                    [    100] | main() {
                    [    101] | count() {
           4.000 us [    100] |   open("menu") = 3;
                    [    100] |   serve() {
                    [    100] |     cook() {
           8.000 us [    101] | } /* count */
          10.000 us [    100] |     } /* cook */
                    [    100] |     /* bell */
          12.000 us [    100] |   } /* serve */
                    [    100] |   serve() {
          10.000 us [    100] |     cook();
                    [    100] |     /* bell */
          12.000 us [    100] |   } /* serve */
                    [    100] |   serve() {
                    [    100] |     cook() {
           6.000 us [    100] |       cook();
          46.000 us [    100] |     } /* cook */
          48.000 us [    100] |   } /* serve */
          78.000 us [    100] | } /* main */
    """)


@pytest.mark.parametrize("options, expected", [
    ("-F open", 'open("menu") = 3;'),
    ("-F open --no-args", "open();"),
    ("-F open --no-merge", 'open("menu") {\n} = 3; /* open */'),
    ("-F open --no-merge --no-comment", 'open("menu") {\n} = 3;'),
    ("--tid 101", "count();"),
    ("-t 47us", "main() {\n  serve();\n} /* main */"),
    ("-F serve -N cook -r ~17500ns --no-event", "serve();\nserve() {\n\n"
     "the range ends within these functions\n=====================================\n"
     "task: 100\n[1] serve\n[0] main"),
    ("-r 50us~ --tid 100 -D 2", "  } /* serve */\n} /* main */"),
    ("-r 1.000070~ -D 1", "} /* main */"),
    ("-F open -T open@backtrace", '/* [ 0] main */\nopen("menu") = 3;'),
    ("-D 1 --column-view", "main() {\n                count();\n} /* main */"),
    ("-D 1 --column-view --column-offset 2", "main() {\n    count();\n} /* main */"),
    ("-D 1 --task-newline", "main() {\n\ncount();\n\n} /* main */"),
    ("--tid 101 --flat",
     "[0] ==> 101/0: ip (count), time (1000000000)\n"
     "[1] <== 101/0: ip (count), time (1000008000:8000)"),
])
def test_an_option_changes_the_lines(options, expected):
    printed = stage(SHOP, chunk_size=3).view("replay", "-f", "none", *options.split())
    assert printed.strip("\n") == expected


def test_every_field_has_its_column():
    assert words(stage(SHOP).view("replay", "-f", "all", "-F", "open")) == words("""
        # DURATION TID ADDRESS TIMESTAMP TIMEDELTA ELAPSED TASK NAME MODULE NAME FUNCTION
        4.000 us [ 100] 1040 1.000001000 1.000 us 1.000 us shop staged | open("menu") = 3;
    """)


def test_a_range_adds_the_column_that_it_was_given_in():
    recording = stage(SHOP)
    assert recording.view("replay", "-r", "5us~").split()[1] == "ELAPSED"
    assert recording.view("replay", "-r", "1.000005~").split()[1] == "TIMESTAMP"


def test_lost_records_and_open_calls_are_shown(calltrail):
    recording = stage("thread 7 dying\n  main 2us\n    ?5\n    abort 2us ...")
    result = calltrail("replay", "-d", recording.path, "-f", "none").checked()
    assert lines(result.stdout) == lines("""
        main() {
          /* LOST 5 records!! */
          abort() {

        calltrail stopped tracing with remaining functions
        ==================================================
        task: 7
        [1] abort
        [0] main
    """)
    assert "5 events are lost" in result.stderr


@pytest.mark.parametrize("options, message", [
    ("-f duration,tdi", "duration,tdi\n             ^"),
    ("-r 5us", "expected ~"),
    ("-r 5us~1us", "ends before it starts"),
    ("--tid 1,x", "expected a thread id"),
    ("--format csv", "normal"),
    ("-d nowhere", "nowhere does not exist"),
    ("-d /etc", "is not a recording"),
    ("-d /etc/passwd", "is not a directory"),
])
def test_a_mistake_is_named(calltrail, options, message):
    result = calltrail("replay", "-d", stage(SHOP).path, *options.split())
    assert (result.status, result.stdout) == (1, "")
    assert message in result.stderr


def test_an_unknown_thread_gets_a_notice(calltrail):
    assert "matches no thread" in calltrail("replay", "-d", stage(SHOP).path, "--tid", "9").stderr


def test_without_a_name_the_current_directory_is_tried(calltrail):
    os.chdir(stage(SHOP).path)
    assert "main() {" in calltrail("replay").checked().stdout


def test_colour_is_for_a_terminal_or_on_request():
    recording = stage(SHOP)
    options = "-F open -f none -T open@color=red".split()
    assert recording.view("replay", *options) == 'open("menu") = 3;\n'
    assert recording.view("replay", *options, "--color=yes").startswith("\x1b[91mopen\x1b[0m")


@pytest.mark.parametrize("command", ["replay", "report", "graph", "dump"])
def test_names_cannot_control_the_terminal(command):
    printed = stage(HOSTILE).view(command)
    assert "\x1b" not in printed and "\\x1b[31mred" in printed and "caf\u00e9" in printed


@pytest.mark.parametrize("command", ["replay", "report", "graph"])
def test_names_stay_text_in_html(command):
    printed = stage(HOSTILE).view(command, "--format=html")
    assert "&lt;/script&gt;&lt;b&gt;" in printed and "<b>" not in printed
    assert printed.endswith("</html>\n")


@pytest.mark.parametrize("options, paged", [([], True), (["--no-pager"], False)])
def test_a_terminal_gets_the_pager(options, paged):
    with Terminal(CALLTRAIL, "replay", "-d", stage(SHOP).path, *options,
                  env={"PAGER": "sed s/^/paged/"}) as terminal:
        terminal.wait_for(r"\[status 0\]")
        assert ("paged" in terminal.screen(), "serve" in terminal.screen()) == (paged, True)


def test_a_long_job_shows_its_progress_on_a_terminal():
    slow_reader = "for i in $(seq 12); do head -c 65536; sleep .2; done >/dev/null"
    replay = f"{CALLTRAIL} replay -d {stage(LONG).path}"
    with Terminal("sh", "-c", f"{replay} | {slow_reader}") as terminal:
        terminal.wait_for(r"reading calls: \d+%")


def test_a_reader_that_has_seen_enough_is_no_error():
    result = run("sh", "-c", f"trap '' PIPE; ({CALLTRAIL} replay -d {stage(LONG).path};"
                 " echo $? >&2) | head -2")
    assert (len(result.stdout.splitlines()), result.stderr) == (2, "0\n")


def test_a_full_disk_is_an_error():
    result = run("sh", "-c", f"{CALLTRAIL} replay -d {stage(SHOP).path} >/dev/full")
    assert result.status == 1 and "No space left" in result.stderr
