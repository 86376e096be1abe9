"""An option works, or gets a line on stderr. uftrace's habits keep working."""

import re
from pathlib import Path

import pytest

from support.output import mentions
from support.process import run
from support.programs import CHAIN, CHAIN_TREE, LOOP, SHAPE_LIBRARY, SHAPE_USER
from support.staged import stage
from support.tracer import CALLTRAIL

SCRIPT = """
    thread 100 shop
      main 2us
        early 5ms
        quick 1us
        late 5ms
"""


@pytest.fixture
def view(calltrail):
    recording = stage(SCRIPT)
    return lambda command, *words: calltrail(command, "-d", recording.path, *words)


@pytest.mark.parametrize("words, notice", [
    ("replay --diff absent", "replay ignores --diff"),
    ("report -o out", "report ignores -o.*use >"),
    ("replay -P . --compensate", "replay ignores -P, --compensate"),
    ("replay ./prog --its-option", "'./prog' and all after it are ignored"),
    ("info ./prog", "'./prog' is ignored"), ("report -t 5", "-t 5 is taken as 5 ns"),
    ("replay -t 1s", "no call matches"), ("report -r 1s~2s", "no call matches"),
    ("dump --format=csv -N main", "no call matches"),
    ("replay -T main@arg0,depth=1", "arg0 is ignored"),
])
def test_what_has_no_effect_is_named_in_one_line(view, words, notice):
    result = view(*words.split()).checked()
    assert len(result.stderr.splitlines()) == 1 and re.search(notice, result.stderr)


@pytest.mark.parametrize("options, notice", [
    ("-o out", "record ignores -o.*-d names"), ("-H a", "-H a.*replay"),
    ("-T a@color=red", "-T a@color=red.*replay"), ("-A a@arg999,arg1", "arg999 is ignored"),
    ("-A a@arg0", "arg0 is ignored"),
    ("-F a@if:arg9>1", "arg9>1 is ignored.*1 to 6"),
])
def test_record_names_what_it_ignores(plain_cc, calltrail, options, notice):
    trace = calltrail.record(*options.split(), plain_cc(CHAIN))
    assert re.search(notice, trace.result.stderr) and trace.counts("a", "b") == [1, 1]


@pytest.mark.parametrize("options, cause", [
    ("--children true", "goes with -p"), ("--duration 5 true", "5s"),
    ("--sample-only -F main true", "no calls"), ("--sample-only --count true", "--count"),
])
def test_record_refuses_what_it_would_get_wrong(calltrail, options, cause):
    result = calltrail("record", *options.split())
    assert result.status == 1 and cause in result.stderr


def test_a_stray_word_in_a_file_of_options_is_named(view, calltrail):
    Path("options").write_text("-F main stray\n-N late\n")
    notices = view("replay", "--opt-file", "options").stderr
    assert mentions(notices, "options: 'stray' and all after")
    assert "'stray'" in calltrail("record", "--opt-file", "options", "true").stderr


@pytest.mark.parametrize("name, text", [
    ("s.lua", "function uftrace_enter(call) end"), ("s.py", "def uftrace_enter(call): pass"),
])
def test_a_script_without_a_hook_is_named(view, name, text):
    Path(name).write_text(text)
    assert f"{name} has no hook" in view("script", "-S", name).checked().stderr


@pytest.mark.parametrize("words", ["-t 1ms -r 5002us~", "-r 5002us~ -t 1ms"])
def test_a_time_filter_and_a_range_combine(words):
    assert set(stage(SCRIPT).rows(*words.split())) == {"main", "late"}


@pytest.mark.parametrize("name, start", [
    ("x.html", "<!"), ("x.json", '{"traceEvents"'), ("x.dot", "#"), ("x.txt", "reading"),
])
def test_dump_takes_its_format_from_the_name(view, name, start):
    view("dump", "-o", name).checked()
    assert Path(name).read_text().startswith(start)


def test_the_words_that_people_try_work(view, calltrail, plain_cc):
    assert calltrail("help").stdout == calltrail("--help").stdout != ""
    assert calltrail("help", "report").stdout == calltrail("report", "--help").stdout
    assert view("report", "-s", "calls").checked().stdout == view("report", "-s", "call").stdout
    program = plain_cc("#include <stdlib.h>\nint main(void) { return !malloc(4242); }")
    assert "4242" in calltrail.record("-S", "leaks.lua", program).result.stdout


def test_symbolize_reads_comments_and_glibcs_backtraces(plain_cc, calltrail):
    program = plain_cc("""
        #include <execinfo.h>
        static void inner(void) { void *at[9]; backtrace_symbols_fd(at, backtrace(at, 9), 1); }
        void outer(void) { inner(); }
        int main(void) { outer(); }
    """, "-rdynamic")
    lines = "# a crash\n" + run(program).stdout.replace("\n", " # dead beef\n", 1)
    answers = calltrail("symbolize", "--elf", program, stdin=lines).checked().stdout
    assert re.findall(r"(?m)^0x\w+: (\S+)", answers)[:3] == ["inner", "outer", "main"]
    assert "__libc_start_main" in answers


def test_reports_advice_is_in_the_pager(plain_cc, calltrail):
    trace = calltrail.record(plain_cc(LOOP), 100_000)
    run("script", "-qec", f"{CALLTRAIL} report -d {trace.path}", "/dev/null",
        env={"PAGER": "cat >paged"}).checked()
    advice = [line for line in Path("paged").read_text().splitlines() if "-U leaf" in line]
    assert len(advice) == 1 and len(advice[0]) <= 80


def test_a_library_that_hardly_ran_is_not_advised(plain_cc, calltrail):
    library = plain_cc.library(SHAPE_LIBRARY + '__asm__(".text; .zero 99999");', name="libshape.so")
    program = plain_cc(SHAPE_USER.replace("printf", "usleep(300000); printf"), library)
    assert "-P" not in calltrail.record(program).result.stderr


def test_no_event_does_not_hide_what_was_asked_for(plain_cc, calltrail):
    output = calltrail("--no-event", "-T", "a@read=page-fault", plain_cc(CHAIN)).checked().stdout
    assert "read:page-fault" in output and "sched" not in output


def test_graph_has_its_columns_in_uftraces_order(view):
    assert re.search("TOTAL AVG +TOTAL MAX +TOTAL MIN", view("graph", "-f", "all").stdout)


def test_a_call_that_switches_tracing_on_still_obeys_the_time_filter():
    tree = stage(SCRIPT).tree("--trace=off", "-T", "quick@trace_on", "-t", "1ms", root=None)
    assert tree.split() == ["late"]


def test_a_scripts_wish_for_nested_library_calls_yields(plain_cc, calltrail):
    Path("s.lua").write_text("-- uftrace-option: --nest-libcall\nfunction uftrace_entry() end")
    for words in (["-S", "s.lua", "--no-libcall"], ["--no-libcall", "-S", "s.lua"]):
        assert calltrail.record(*words, plain_cc(CHAIN)).tree() == CHAIN_TREE.rpartition("\n")[0]


def test_signal_0_has_uftraces_name(plain_cc, calltrail):
    program = plain_cc('#include "hazard.h"\nint main(void) { return kill(getpid(), 0); }')
    assert ", SIGNULL) = 0" in calltrail("-a", program).stdout
