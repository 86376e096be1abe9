"""An option selects the same calls when recording as when reading."""

import random

import pytest

from support.output import call_tree, mentions, parse_replay, tree

KITCHEN = r"""
    #include "hazard.h"
    KEEP void heat(int ms) { if (ms) usleep(ms * 1000); NO_TAIL_CALL(); }
    KEEP void chop(int pieces) { NO_TAIL_CALL(); }
    KEEP void boil(int ms) { chop(ms); heat(ms); NO_TAIL_CALL(); }
    #line 1 "table/serve.c"
    KEEP void serve(void) { chop(9); __asm__ volatile(".fill 300, 1, 0x90"); }
    #line 20 "main.c"
    int main(void) { boil(0); boil(SLOW); serve(); return 0; }
"""


def compact(calls):
    """main[a[b] c] for a tree of lines."""
    text, depth = "", 0
    for line in calls.splitlines():
        step = (len(line) - len(line.lstrip())) // 2 - depth
        text += ("[" * step or "]" * -step + " ") + line.split("(")[0].strip()
        depth += step
    return text.strip() + "]" * depth


def selected(trace, *options):
    return compact(trace.tree(*options, root=None))


def check_both_ways(calltrail, program, options, expected):
    words = ["--no-libcall", "-A", "boil@arg1/i32", program]
    assert selected(calltrail.record(*options.split(), *words)) == expected
    assert selected(calltrail.record(*words), *options.split()) == expected


@pytest.mark.parametrize("options, expected", [
    ("-F boil", "boil[chop heat] boil[chop heat]"),
    ("-N boil", "main[serve[chop]]"),
    ("-F boil;serve -N chop", "boil[heat] boil[heat] serve"),
    ("--match=glob --filter=s* --notrace ch?p", "serve"),
    ("-C heat", "main[boil[heat] boil[heat]]"),
    ("-D 2", "main[boil boil serve]"),
    ("-D 1 -F main -F chop", "main[chop chop chop]"),
    ("-Z 250", "serve"),
    ("-L table", "serve"),
    ("-L serve.c@hide -N boil", "main[chop]"),
    ("-T boil@filter,depth=1", "boil boil"),
    ("-T boil@notrace", "main[serve[chop]]"),
    ("-T serve@caller", "main[serve]"),
    ("-T boil@size=250", "main[serve[chop]]"),
    ("-F boil@if:arg1>0", "boil[chop heat]"),
    ("-N boil@if:arg1==0 -N chop", "main[boil[heat] serve]"),
    ("-F boil -F boil@clear -D 2", "main[boil boil serve]"),
    ("-T heat@trace_off -D 3", "main[boil[chop]]"),
    ("--trace=off -T serve@trace_on -F serve", "serve[chop]"),
    ("--disable -T serve@trace-on -F serve", "serve[chop]"),
])
def test_recording_and_reading_select_alike(plain_cc, calltrail, options, expected):
    check_both_ways(calltrail, plain_cc(KITCHEN, "-g", "-DSLOW=1"), options, expected)


@pytest.mark.parametrize("options, expected", [
    ("-t 250ms", "main[boil[heat]]"),
    ("-t 250ms -T serve@trace", "main[boil[heat] serve]"),
    ("-T boil@time=250ms", "main[boil[heat] serve[chop]]"),
    ("-t 250ms -C heat -D 2", "main[boil]"),
])
def test_they_select_alike_by_time(plain_cc, calltrail, options, expected):
    check_both_ways(calltrail, plain_cc(KITCHEN, "-DSLOW=251"), options, expected)


def random_options(chance, names):
    choices = [
        lambda: f"-F {chance.choice(names)}", lambda: f"-N {chance.choice(names)}",
        lambda: f"-C {chance.choice(names)}", lambda: f"-D {chance.randint(1, 5)}",
        lambda: f"-T {chance.choice(names)}@depth={chance.randint(1, 3)}",
        lambda: f"-T {chance.choice(names)}@trace_{chance.choice(['on', 'off'])}",
        lambda: f"-{chance.choice('FN')} {chance.choice(names)}@if:arg1&{chance.randint(1, 3)}",
    ]
    return " ".join(chance.choice(choices)() for _ in range(chance.randint(1, 4))).split()


@pytest.mark.parametrize("seed", range(3))
def test_they_select_alike_in_random_programs(plain_cc, calltrail, seed):
    chance = random.Random(seed)
    names = [f"f{number}" for number in range(7)]
    source = "void f6(long x) {}\n"
    for number in reversed(range(6)):
        callees = [f"{chance.choice(names[number + 1:])}(x + {n});" for n in range(3)]
        source += f"void f{number}(long x) {{ {' '.join(callees)} }}\n"
    words = ["-P", ".", "--no-event", "-A", "^f@arg1", plain_cc(
        source + "int main(void) { f0(0); f1(1); f2(2); f3(3); f4(4); f5(5); }")]
    whole = calltrail.record(*words)
    seen = set()
    for _ in range(15):
        options = random_options(chance, names)
        expected = whole.tree(*options, root=None)
        assert calltrail.record(*options, *words).tree(root=None) == expected, options
        seen.add(expected)
    assert len(seen) > 8


def test_hide_is_for_reading_and_live_does_both(plain_cc, calltrail):
    words = ["-P", ".", "--no-libcall", "-H", "boil", "-N", "chop", plain_cc(KITCHEN, "-DSLOW=0")]
    assert selected(calltrail.record(*words)) == "main[boil[heat] boil[heat] serve]"
    assert compact(call_tree(calltrail(*words).checked().stdout)) == "main[heat heat serve]"


def test_finish_ends_the_recording_and_not_the_program(plain_cc, calltrail):
    program = plain_cc(KITCHEN.replace("return 0", 'puts("served")'), "-DSLOW=0")
    trace = calltrail.record_unchanged(program, options="-P . -T heat@finish")
    assert trace.tree() == tree("""
        main
          boil
            chop
            heat
    """)


def test_a_trigger_switches_tracing_in_every_thread(plain_cc, calltrail):
    words = ["-P", ".", "--no-libcall", plain_cc(r"""
        #include "hazard.h"
        #include <pthread.h>
        KEEP void start(void) { NO_TAIL_CALL(); }
        KEEP void *work(void *turn) { leaf((u64)turn); return NULL; }
        static void run(long turn)
        {
            pthread_t thread;
            pthread_create(&thread, NULL, work, (void *)turn);
            pthread_join(thread, NULL);
        }
        int main(void) { run(1); start(); run(2); }
    """)]
    options = ["--trace=off", "-T", "start@trace_on"]
    for replay in (calltrail.record(*options, "-A", "leaf@arg1", *words).view("replay"),
                   calltrail.record("-A", "leaf@arg1", *words).view("replay", *options)):
        assert [call.text for call in parse_replay(replay) if "leaf" in call.text] == ["leaf(2)"]


@pytest.mark.parametrize("option, value, place, message", [
    ("-T", "main@dept=2", "dept=2", "did you mean depth"), ("-T", "main", "", "an action"),
    ("-F", "ma(in", "(in", "regular expression"), ("-t", "5x", "x", "unit"),
    ("-L", "a.c@hid", "hid", "hide"),
])
def test_a_mistake_is_pointed_at_before_the_program_runs(calltrail, option, value, place, message):
    result = calltrail("record", option, value, "echo", "ran")
    assert (result.status, result.stdout) == (1, "")
    assert mentions(result.stderr, message)
    quoted, mark = result.stderr.splitlines()[-2:]
    assert (quoted.strip(), quoted[mark.index("^"):]) == (value, place)
