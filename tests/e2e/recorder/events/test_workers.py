"""Any number of workers gives the same recording. "make test-races" runs this file."""

import re

import pytest

from support.output import without_marks

THREADS, WAVES, ROUNDS = 6, 2, 10_000
CROWD = f"""
    #include "hazard.h"
    KEEP u64 twig(u64 x) {{ return leaf(x) + 1; }}
    KEEP u64 branch(u64 x) {{ return twig(x) + leaf(x); }}
    KEEP void nap(void) {{ usleep(3000); NO_TAIL_CALL(); }}
    KEEP void *work(void *unused)
    {{
        for (int i = 0; i < {ROUNDS}; i++)
            i % 5000 ? (void)0 : nap(), branch(i);
        return NULL;
    }}
    int main(void)
    {{
        pthread_t threads[{THREADS}];
        for (int wave = 0; wave < {WAVES}; wave++) {{
            for (int i = 0; i < {THREADS}; i++)
                threads[i] = start_thread(work, 0);
            for (int i = 0; i < {THREADS}; i++)
                join_thread(threads[i]);
        }}
    }}
"""
ALL = THREADS * WAVES
CALLS = {"work": ALL, "nap": 2 * ALL, "branch": ALL * ROUNDS, "twig": ALL * ROUNDS,
         "leaf": 2 * ALL * ROUNDS}
PATHS = {"work", "work;nap", "work;branch", "work;branch;twig", "work;branch;twig;leaf",
         "work;branch;leaf"}


@pytest.fixture(params=[1, 2, 4])
def record(request, plain_cc, calltrail):
    def with_options(*options):
        trace = calltrail.record("--no-libcall", "-v", "--debug-domain", "workers", "--num-thread",
                                 request.param, *options, plain_cc(CROWD, "-O2"))
        assert "sense" not in trace.result.stderr and trace.is_whole()
        assert len(re.findall(r"worker \d+ read", trace.result.stderr)) <= request.param
        return trace

    return with_options


def paths_of(trace):
    return {path for path in trace.paths() if path.startswith("work") and "linux:" not in path}


@pytest.mark.parametrize("options", ["", "--ring 64M", "-A twig@arg1", "-F work", "--clock=none"])
def test_counts_and_nesting_are_exact(record, options):
    trace = record(*options.split())
    assert trace.counts(*CALLS) == list(CALLS.values())
    assert paths_of(trace) == PATHS


@pytest.mark.parametrize("options", ["--count -F work", "--overhead 100000"])
def test_counts_are_exact(record, options):
    calls = without_marks(record(*options.split()).calls())
    assert {name: calls[name] for name in CALLS} == CALLS


@pytest.mark.parametrize("limit", ["2ms", "30ns"])
def test_long_calls_are_kept(record, limit):
    trace = record("-t", limit)
    assert trace.counts("work", "nap") == [ALL, 2 * ALL]
    assert {"work", "work;nap"} <= paths_of(trace) <= PATHS


def test_a_full_ring_keeps_the_nesting(record):
    assert paths_of(record("--ring", "1M")) <= PATHS


def test_the_workers_share_the_reading(plain_cc, calltrail):
    trace = calltrail.record("-v", "--debug-domain", "workers", "--num-thread", 2, "-A", ".@arg1",
                             plain_cc(CROWD, "-O2"))
    assert len(re.findall(r"worker \d+ read", trace.result.stderr)) == 2
