"""Keys that come before the screen has caught up mean the same, however busy the machine is."""

import pytest

from support.staged import stage

BUSY_MACHINE = """
    #include <dlfcn.h>
    #include <pthread.h>
    #include <stdlib.h>
    #include <sys/syscall.h>
    #include <time.h>
    #include <unistd.h>

    /* Every deadline has passed by the next look at the clock. */
    int clock_gettime(clockid_t clock, struct timespec *time)
    {
        static _Atomic time_t now;

        if (clock != CLOCK_MONOTONIC)
            return syscall(SYS_clock_gettime, clock, time);
        *time = (struct timespec){ ++now, 0 };
        return 0;
    }

    struct start { void *(*run)(void *), *argument; };

    static void *start_late(void *context)
    {
        struct start *start = context;

        usleep(100000);
        return start->run(start->argument);
    }

    int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                       void *argument)
    {
        __typeof__(pthread_create) *create = dlsym(RTLD_NEXT, "pthread_create");
        struct start *start = malloc(sizeof(*start));

        *start = (struct start){ run, argument };
        return create(thread, attributes, start_late, start);
    }
"""


@pytest.fixture
def busy_tui(tui, plain_cc):
    library = plain_cc.library(BUSY_MACHINE, "-D_GNU_SOURCE", name="busy.so")
    return lambda recording: tui(recording, env={"LD_PRELOAD": library})


@pytest.fixture
def big():
    """Too big for a key's work to be finished before the next key is read."""
    return stage("""
        thread 1 t
          main 0us
            open 10ms
            serve 10ms
              step 1us x40000
            close 10ms
    """, chunk_size=1000)


@pytest.mark.parametrize("keys, selected", [
    ("u 2 Up", "^▏serve$"), ("Home l l l", "coffee"), ("Home / lookup Enter > >", "milk"),
    ("R Down 1 u", r"serve\(2\)"), ("3 Down 1 u", r"serve\(1\)"), ("End E End", "flush"),
    (": -Fwork Enter Home E End u 5", "work$"),
])
def test_on_a_small_recording_each_key_is_finished_before_the_next(busy_tui, shop, keys, selected):
    terminal = busy_tui(shop)
    terminal.press(keys)
    terminal.expect_selection(selected)


@pytest.mark.parametrize("keys, shown", [
    ("2 Up", "^50.000 ms at 10.000 ms  serve"), ("2 Up Right", "^10.000 ms at 60.000 ms  close"),
    ("2 + Up", "^50.000 ms at 10.000 ms  serve"), ("2 Up g", "Callers of serve"),
    ("3 u u g", "Callers of main"), ("3 u m", r"^\[1 Calls\].*\nt \[1\] › main$"),
    ("2 Up i", "--tid 1 -r 10000000ns"),
])
def test_on_a_big_one_keys_wait_for_the_view_that_they_act_on(busy_tui, big, keys, shown):
    terminal = busy_tui(big)
    terminal.press(keys)
    terminal.wait_for(shown)
