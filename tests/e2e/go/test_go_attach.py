"""Attaching to a Go program under load."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.attaching import attached, code_of, running
from support.runtimes.go import PROGRAMS, VERSIONS
from support.process import wait_until

CLIENTS = 2


def await_answers(more):
    def answered():
        return int(Path("answered").read_text()) if Path("answered").exists() else 0

    goal = answered() + more
    wait_until(lambda: answered() >= goal, "answers")


def end(server):
    os.kill(server.pid, signal.SIGTERM)
    assert server.wait().checked().stderr == ""


def changes_since(pid, original):
    """The addresses of the bytes of code that differ."""
    return {address for place, code in code_of(pid, original).items() if code != original[place]
            for address, now, before in zip(place[1], code, original[place]) if now != before}


def unwinder_tap(pid):
    """The one patch that stays in glibc after a detach."""
    words = next(line for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
                 if "/libc.so" in line or "/libc-" in line).split()
    symbols = subprocess.check_output(["nm", "-D", words[5]], text=True)
    base = int(words[0].split("-")[0], 16)
    return {base + int(offset, 16) + byte for byte in range(16)
            for offset in re.findall(r"^(\w+) T _dl_find_object\b", symbols, re.M)}


def test_an_attach_starts_in_the_frames_that_are_in_progress(go, calltrail):
    with running(go.build("server")) as server:
        await_answers(1)
        original = code_of(server.pid)
        with attached(server.pid, "-P", "^main\\.", "-U", "main.mix") as recording:
            await_answers(20)
        assert code_of(server.pid, original) == original
        await_answers(5)
        end(server)
    assert any(path.endswith("main.client;main.digest") for path in recording.paths())
    checked = recording.calls("-F", "main.client")["main.digest"]
    assert checked and abs(checked - recording.calls()["main.serve"]) <= CLIENTS


@pytest.mark.slow
def test_a_filter_can_change_while_goroutines_are_parked(go, calltrail):
    with running(go.build("server")) as server:
        with attached(server.pid, "-P", "^main\\.", "-U", "main.mix") as recording:
            await_answers(10)
            calltrail("live", "-p", server.pid, "-N", "main.digest").checked()
            await_answers(10)
        end(server)
    assert recording.calls()["main.serve"] > recording.calls()["main.digest"] / 2


@pytest.mark.slow
@pytest.mark.parametrize("go, link", [(VERSIONS[-1], ""), ("system", "-linkmode=external")],
                         indirect=["go"])
def test_a_server_survives_100_attaches(go, link):
    go.run("build", "-o", "server", f"-ldflags={link} -s", PROGRAMS / "server" / "main.go",
           uses_cgo=bool(link))
    modes = [[], ["-P", "."], ["--count"], ["-P", "^main\\.", "-t", "1ms"]]
    with running("./server") as server:
        await_answers(1)
        original = code_of(server.pid)
        for turn in range(100):
            with attached(server.pid, *modes[turn % len(modes)]) as recording:
                await_answers(2)
            assert not recording.is_cut_short()
            (recording.path / "trace.ct").unlink()
        assert changes_since(server.pid, original) <= (unwinder_tap(server.pid) if link else set())
        end(server)
