"""The tracer's memory does not use up a limit that is enough for the program."""

import os

import pytest

from support.attaching import NOBODY, attached, running
from support.compiler import Compiler
from support.output import mentions
from support.pipe_server import ask, ends_well, server
from support.process import run
from support.tracer import LIBMCOUNT, Recording

LOCKS_ALL = r"""
    #include "hazard.h"
    #include <sys/mman.h>
    KEEP void *work(void *unused) { for (int i = 0; i < 500000; i++) leaf(i); return NULL; }
    static int is_locked(void *at) { return madvise(at, 4096, MADV_DONTNEED) && errno == EINVAL; }
    static void *new_page(void) { return mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }
    int main(void)
    {
        void *before = new_page();
        pthread_attr_t small;
        pthread_t thread;
        CHECK(!mlockall(FLAGS));
        pthread_attr_init(&small);
        pthread_attr_setstacksize(&small, 1 << 18);
        CHECK(!pthread_create(&thread, &small, work, NULL) && !pthread_join(thread, NULL));
        work(NULL);
        CHECK(malloc(2 << 20));
        printf("%d %d\n", is_locked(before), is_locked(new_page()));
    }
"""

TAKES = r"""
    #include "hazard.h"
    int main(void)
    {
        long megabytes = 0;
        for (int i = 0; i < 100000; i++)
            leaf(i);
        while (malloc(1 << 20))
            megabytes++;
        printf("%ld\n", megabytes);
    }
"""


def as_ordinary_user(folder):
    """Root may lock any amount."""
    become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return ["prlimit", f"--memlock={8 << 20}", *become * (os.geteuid() == 0), "env", "-C", folder]


@pytest.mark.parametrize("flags, locked", [
    ("MCL_CURRENT", "1 0"), ("MCL_FUTURE", "0 1"), ("MCL_CURRENT|MCL_FUTURE", "1 1"),
])
def test_an_ordinary_user_can_lock_all_memory(public_folder, flags, locked):
    program = Compiler(public_folder)(LOCKS_ALL, f"-DFLAGS=({flags})")
    user = as_ordinary_user(public_folder)
    if run(*user, program).status != 0:
        pytest.skip("the limit on locked memory cannot be set to 8 MB")
    assert run(*user, "./calltrail", "record", program).checked().stdout == f"{locked}\n"
    assert Recording(public_folder / "calltrail.data").counts("leaf") == [1_000_000]


def test_a_process_can_lock_all_memory_while_it_is_attached_to(public_folder):
    program = server(Compiler(public_folder), "-include", "sys/mman.h",
                     extra="CHECK(!mlockall(MCL_CURRENT | MCL_FUTURE))")
    with running(*as_ordinary_user(public_folder), program) as process:
        with attached(process.pid) as trace:
            ask(process, "ab", public_folder)
        assert trace.counts("handle") == [2]
        assert ends_well(process, public_folder)


@pytest.mark.parametrize("megabytes", [70, 200, 1000])
def test_little_of_a_limited_address_space_is_taken(plain_cc, calltrail, megabytes):
    words = ["prlimit", f"--as={megabytes << 20}", plain_cc(TAKES)]
    trace = calltrail.record("-P", ".@prog", *words)
    # Most of the runtime is capstone's tables, whose size depends on its version.
    runtime = int(run("size", LIBMCOUNT).checked().stdout.splitlines()[1].split()[0]) / 2**20
    assert int(run(*words).stdout) - int(trace.result.stdout) <= 4.5 + runtime + megabytes / 200
    assert trace.counts("leaf") == [100_000]


def test_under_a_limit_that_leaves_no_room_the_program_runs_untraced(plain_cc, calltrail):
    trace = calltrail.record_unchanged("prlimit", f"--as={20 << 20}", plain_cc(TAKES))
    assert mentions(trace.result.stderr, "prog ran untraced", "ulimit -v")
