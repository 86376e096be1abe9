"""Filters that work inside the program leave the recording as filters outside it would."""

import random
from collections import defaultdict

import pytest

from support.output import parse_replay, tree, with_callers
from support.programs import LOOP
from support.wanderer import FEATURES, FUNCTIONS, TELL_CELLS, WANDERER, cells_read

OTHERS = ["main", "compare", "on_signal", "guard", "catcher", "big_frame", "qsort", "in_thread",
          "spawn", "in_context", "yield", "raise"]


def random_options(chance, called):
    """Only of functions that were called: replay ignores an item that matches none."""
    options = ["-D", chance.choice([1, 2, 3, 5, 19, 30])] * (chance.random() < 0.5)
    names = chance.sample([name for name in FUNCTIONS * 2 + OTHERS if name in called],
                          chance.randint(not options, 3))
    for name in dict.fromkeys(names):
        condition = f"@if:arg1>{chance.randrange(3)}" if name in FUNCTIONS else ""
        options += chance.choice([
            ["-F", name], ["-F", name], ["-N", name], ["-N", name],
            ["-T", f"{name}@depth={chance.randint(1, 4)}"],
            ["-T", f"{name}@filter,depth={chance.randint(1, 4)}"],
            ["-F", name + condition], ["-N", name + condition]])
    return options


def calls_by_thread(trace, *options):
    threads = defaultdict(list)
    for call in parse_replay(trace.view("replay", "--no-args", *options)):
        threads[call.thread].append("  " * call.depth + call.text)
    return sorted(threads.values())


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow)
                                               for seed in range(6, 200))])
def test_hiding_gives_the_calls_that_replay_selects(plain_cc, calltrail, seed):
    chance = random.Random(seed)
    features = chance.sample(FEATURES, chance.choice([2, 4, 6, len(FEATURES)]))
    command = [plain_cc(WANDERER, "-O2", cxx=True), seed,
               sum(1 << FEATURES.index(feature) for feature in features)]
    whole = calltrail.record("--no-event", "-A", "^f[0-7]$@arg1", *command)
    called = whole.calls()
    for _ in range(5):
        options = random_options(chance, called)
        filtered = calltrail.record("--no-event", *options, *command)
        assert filtered.result.stdout == whole.result.stdout
        is_same = calls_by_thread(filtered) == calls_by_thread(whole, *options)
        assert is_same, f"{options} with {features}: see {filtered.path} and {whole.path}"


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow)
                                          for seed in range(2, 40))])
def test_retraction_spares_the_calls_that_have_an_action(plain_cc, calltrail, seed):
    """No call is long, so only `trace` and a missing return keep one."""
    chance = random.Random(seed)
    features = ["tail", *chance.sample(FEATURES, 4)]
    command = [plain_cc(WANDERER, "-O2", cxx=True), seed,
               sum({1 << FEATURES.index(feature) for feature in features})]
    whole = calltrail.record("--no-event", "-A", "^f[0-7]$@arg1", *command)
    called = whole.calls()
    for more in ([], random_options(chance, called), random_options(chance, called)):
        options = ["-t", "100s", "-T", f"{chance.choice(FUNCTIONS)}@trace", *more]
        filtered = calltrail.record("--no-event", *options, *command)
        is_same = calls_by_thread(filtered) == calls_by_thread(whole, *options)
        assert is_same, f"{options} with {features}: see {filtered.path} and {whole.path}"


@pytest.mark.parametrize("first", ["join_thread(start_thread(in_thread, 0))",
                                   "if (fork()) wait(NULL), _exit(0)"], ids=["thread", "fork"])
def test_a_child_keeps_its_frames_whatever_it_does_while_hidden(plain_cc, calltrail, first):
    program = plain_cc("""
        #include "hazard.h"
        KEEP void *in_thread(void *unused) { return NULL; }
        KEEP int hidden(void)
        {
            pid_t child = fork();
            if (child)
                return waitpid(child, NULL, 0);
            FIRST;
            return 0;
        }
        KEEP void in_child(void) { NO_TAIL_CALL(); }
        KEEP void spawn(void) { if (!hidden()) in_child(); NO_TAIL_CALL(); }
        int main(void) { spawn(); }
    """.replace("FIRST", first))
    whole = calltrail.record("--no-event", "--no-libcall", program)
    filtered = calltrail.record("--no-event", "--no-libcall", "-N", "hidden", program)
    assert any(path.endswith("main;spawn;in_child") for path in filtered.paths())
    assert calls_by_thread(filtered) == calls_by_thread(whole, "-N", "hidden")


@pytest.mark.parametrize("options", ["-N f1", "-F f1 -D 2", "-D 3", "-T f2@depth=1"])
def test_the_wanderer_has_calls_hidden_in_the_program(plain_cc, calltrail, options):
    mask = sum(1 << FEATURES.index(feature) for feature in FEATURES
               if feature not in ("context", "alternate_stack"))
    command = [plain_cc(WANDERER, "-O2", cxx=True), 1, mask]
    whole, filtered = (cells_read(calltrail.record(*TELL_CELLS, *words, *command))
                       for words in ([], options.split()))
    assert filtered < whole * 0.9


@pytest.mark.parametrize("options", ["-N main", "-D 1", "-F printf", "-T main@depth=1"])
def test_a_hidden_call_does_not_reach_the_recorder(plain_cc, calltrail, options):
    program = plain_cc(LOOP)
    assert cells_read(calltrail.record(*TELL_CELLS, program, 10_000)) > 20_000
    assert cells_read(calltrail.record(*TELL_CELLS, *options.split(), program, 10_000)) < 200


NAPS = r"""
    #include "hazard.h"
    #include <sys/time.h>
    KEEP u64 by_tail_call(u64 x) { return leaf(x); }
    KEEP void busy(int calls) { while (calls--) by_tail_call(leaf(calls)); NO_TAIL_CALL(); }
    KEEP void on_timer(int number) { busy(2); NO_TAIL_CALL(); }
    KEEP void nap(void)
    {
        struct timespec left = { 0, NAP_MS * 1000000 };
        while (nanosleep(&left, &left))
            continue;
    }
    KEEP void inner(void) { busy(CALLS); nap(); busy(CALLS); NO_TAIL_CALL(); }
    KEEP void *outer(void *unused)
    {
        for (int i = 0; i < ROUNDS; i++)
            busy(CALLS), inner();
        return NULL;
    }
    int main(void)
    {
        pthread_t threads[THREADS];
        signal(SIGPROF, on_timer);
        setitimer(ITIMER_PROF, &(struct itimerval){ { 0, TICK(200) }, { 0, TICK(200) } }, NULL);
        for (int i = 0; i < THREADS; i++)
            threads[i] = start_thread(outer, 0);
        for (int i = 0; i < THREADS; i++)
            join_thread(threads[i]);
    }
"""
CALLERS = {"outer": {None}, "inner": {"outer"}, "nap": {"inner"}, "leaf": {"busy", "by_tail_call"},
           "busy": {"outer", "inner", "on_timer"}, "by_tail_call": {"busy"}}


def naps(cc, threads, rounds, calls, nap_ms):
    return cc(NAPS, "-O2", f"-DTHREADS={threads}", f"-DROUNDS={rounds}", f"-DCALLS={calls}",
              f"-DNAP_MS={nap_ms}")


@pytest.mark.parametrize("options", ["", "--num-thread 3", "-D 5", "-b 4K"])
@pytest.mark.parametrize("limit, calls", [
    ("1ms", 3000), ("2us", 3000),
    *(pytest.param(limit, 100_000, marks=pytest.mark.slow) for limit in ("1ms", "2us"))])
def test_long_calls_stay_in_place_among_retracted_ones(plain_cc, calltrail, options, limit, calls):
    """A short call that is pre-empted is long, so any may appear, but only under its caller."""
    trace = calltrail.record("--no-libcall", "-t", limit, *options.split(),
                             naps(plain_cc, 6, 10, calls, 2))
    assert trace.counts("outer", "inner", "nap") == [6, 60, 60]
    assert "sense" not in trace.result.stderr and trace.is_whole()
    for call, callers in with_callers(parse_replay(trace.view("replay"))):
        if call.text in CALLERS:
            assert (callers[-1].text if callers else None) in CALLERS[call.text]
            assert call.nanoseconds >= {"1ms": 1e6, "2us": 2e3}[limit]


@pytest.mark.timing
def test_only_the_long_calls_reach_the_recorder(plain_cc, calltrail):
    trace = calltrail.record(*TELL_CELLS, "--no-libcall", "-t", "30ms",
                             naps(plain_cc, 1, 2, 10_000, 40))
    assert trace.tree(root="outer") == tree("""
        outer
          inner
            nap
          inner
            nap
    """)
    assert cells_read(trace) < 3600  # of 360,000


@pytest.mark.parametrize("options", ["", "--no-libcall"])
def test_a_call_that_threw_ends_at_the_catch_though_short_calls_follow(cc, calltrail, options):
    program = cc(r"""
        #include "hazard.h"
        KEEP void thrower(void) { throw 1; }
        KEEP void marker(void) { NO_TAIL_CALL(); }
        KEEP void catcher(void)
        {
            try { thrower(); } catch (int) {}
            __asm__ volatile("" :: "r"(alloca(4096 + !leaf(1))) : "memory");
            marker();
            NO_TAIL_CALL();
        }
        int main(void) { for (int i = 0; i < 20; i++) catcher(); }
    """, cxx=True)
    trace = calltrail.record("--no-event", "-t", "100s", "-T", "marker@trace", *options.split(),
                             program)
    assert trace.paths() == {"main", "main;catcher", "main;catcher;marker"}
