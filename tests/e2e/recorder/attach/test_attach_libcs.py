"""`record -p` with static and musl programs, and with processes that call exec."""

import pytest

from support.attaching import attached, code_of, running
from support.runtimes.libcs import linked
from support.pipe_server import (SERVER, ask, ask_without_waiting, await_next_read, ends_well,
                                 server)
from support.programs import CHAIN


@pytest.mark.parametrize("linkage", ["static", "musl", "static_musl"])
def test_the_calls_are_exact_and_lie_in_the_open_frames(plain_cc, linkage):
    with running(linked(plain_cc, linkage, SERVER.replace("EXTRA", ""))) as process:
        for options in ([], ["-F", "serve"], ["--count"]):
            await_next_read(process)
            with attached(process.pid, *options) as trace:
                ask(process, "bc")
            assert trace.counts("handle", "leaf") == [2, 2]
            if not options:
                assert "main;serve;handle;leaf" in trace.paths()
            ask(process, "x")
        assert ends_well(process)


def test_a_static_program_without_an_unwinder_gets_all_its_code_back(plain_cc):
    with running(linked(plain_cc, "static_musl", SERVER.replace("EXTRA", ""))) as process:
        original = code_of(process.pid)
        with attached(process.pid):
            assert code_of(process.pid, original) != original
        assert code_of(process.pid, original) == original


def test_an_exception_passes_frames_that_were_entered_before_the_detach(plain_cc):
    program = plain_cc(SERVER.replace("EXTRA", "if (request == 't') wait_and_throw()").replace(
        "KEEP void handle", """
        KEEP void thrower(void) { char c; CHECK(write(1, "in ", 3) == 3); read(3, &c, 1); throw c; }
        KEEP void wait_and_throw(void) { try { thrower(); } catch (char c) { putchar(c); } }
        KEEP void handle"""), "-static", cxx=True)
    with running(program) as process:
        with attached(process.pid) as trace:
            ask_without_waiting("t")
            process.wait_for_output("in ")
        ask(process, "z")
        assert trace.counts("thrower") == [1]
        assert ends_well(process)


@pytest.mark.parametrize("linkage", ["static", "musl"])
def test_a_process_is_followed_through_exec(plain_cc, linkage):
    last = plain_cc(CHAIN, name="last")
    relay = linked(plain_cc, linkage, """
        #include "hazard.h"
        int main(int argc, char **argv) { leaf(1); execve(argv[1], argv + 1, (char *[]){ 0 }); }
    """, name="relay")
    program = server(plain_cc, extra=f'execl("{relay}", "relay", "{last}", NULL)')
    with running(program) as process:
        with attached(process.pid, until_exit=True) as trace:
            ask_without_waiting("e")
        assert process.wait().checked().stdout == "ready in b\n"
    assert trace.counts("handle", "leaf", "a", "b") == [1, 2, 1, 1]
