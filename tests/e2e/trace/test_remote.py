"""`record --host` and `recv`, on loopback."""

import contextlib
import os
import re
import resource
import signal
import socket
import struct
from pathlib import Path

import pytest

from support.output import mentions
from support.process import Process, is_running, run, wait_until
from support.programs import CHAIN, CHAIN_TREE, LOOP, PAUSING
from support.tracer import CALLTRAIL, Recording

LOOPBACK = "127.0.0.1"
HEADER = b"calltrail\n\x1a\0\1\0\0\0"


class Receiver:
    def __init__(self, process):
        self.process = process
        self.await_notice("\n")
        self.address, self.port = re.search(r"listening on (.*):(\d+)", process.stderr).groups()
        self.options = ("--host", LOOPBACK, "--port", self.port)

    def await_notice(self, text, times=1):
        wait_until(lambda: self.process.stderr.count(text) >= times, f"{text!r} from recv")

    def exchange(self, data):
        """Its answers to bytes that did not come from calltrail."""
        with socket.create_connection((LOOPBACK, int(self.port))) as connection:
            connection.sendall(data)
            answers = b""
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_WR)
            with contextlib.suppress(ConnectionResetError):
                while more := connection.recv(1000):
                    answers += more
            return answers.decode()


@pytest.fixture
def start_recv():
    with contextlib.ExitStack() as stack:
        yield lambda *options, under=(): Receiver(stack.enter_context(
            Process(*under, CALLTRAIL, "recv", "-d", "inbox", "--port", 0, *options)))


@pytest.fixture
def recv(start_recv):
    return start_recv()


def received(name="calltrail.data"):
    return Recording(Path("inbox", name).resolve())


def greeting(name):
    return b"calltrail send 1" + name.ljust(128, b"\0")


def chunk(kind, size=0):
    return struct.pack("<4sHHIII", b"chnk", kind, 0, size, 0, 0)


def test_a_recording_arrives_whole_and_nothing_is_written_here(plain_cc, calltrail, recv):
    result = calltrail("record", *recv.options, "-d", "some/where/", plain_cc(LOOP), 1_000_000)
    assert result.checked().notices == ""
    assert received("where").counts("leaf") == [1_000_000]
    assert received("where").is_whole()
    assert not os.path.exists("some")
    assert received("where").path.stat().st_mode & 0o077 == 0


def test_it_listens_on_loopback_unless_told_otherwise(start_recv):
    assert start_recv().address == LOOPBACK
    assert start_recv("--bind", "127.0.0.2").address == "127.0.0.2"


def test_the_program_keeps_its_status_and_gets_no_socket(calltrail, recv):
    result = calltrail("record", *recv.options, "sh", "-c", "ls -l /proc/$$/fd; exit 7")
    assert result.status == 7
    assert "socket" not in result.stdout


def test_senders_at_the_same_time_each_get_a_recording(plain_cc, calltrail, recv):
    program = plain_cc(PAUSING)
    with contextlib.ExitStack() as stack:
        senders = []
        for calls in (1, 2, 3):
            senders.append(stack.enter_context(
                calltrail.start("record", *recv.options, program, calls)))
            senders[-1].wait_for_output("ready")
        Path("go").touch()
        assert [sender.wait().status for sender in senders] == [0, 0, 0]
    assert [received(f"calltrail.data{suffix}").counts("leaf") for suffix in ("", ".2", ".3")] == [
        [1001], [1002], [1003]]


def test_the_newest_has_the_name_and_none_is_deleted(plain_cc, calltrail, start_recv):
    recv = start_recv("--run-cmd", "true")
    children = Path(f"/proc/{recv.process.pid}/task/{recv.process.pid}/children")
    for calls in (1, 2, 3):
        calltrail("record", *recv.options, plain_cc(LOOP), calls).checked()
        wait_until(lambda: not any(map(is_running, map(int, children.read_text().split()))),
                   "the end of --run-cmd")
    assert [received(f"calltrail.data{suffix}").counts("leaf")
            for suffix in (".old", ".old.2", "")] == [[1], [2], [3]]


def test_a_command_runs_after_each_recording(plain_cc, calltrail, start_recv):
    recv = start_recv("--run-cmd", f"{CALLTRAIL} report -d $CALLTRAIL_DATA; echo end; exit 3")
    calltrail("record", *recv.options, "-d", "a b;$(c)", plain_cc(CHAIN)).checked()
    recv.process.wait_for_output("end")
    assert "  main\n" in recv.process.stdout
    recv.await_notice("status 3")
    assert os.listdir("inbox") == ["a_b___c_"]


@pytest.mark.parametrize("name", [b"../out", b"..", b".", b"", b"/", b"link", b"link/x", b"file",
                                  b"-rf", b"\xff\n\x1b", b"x" * 128, b"ABSOLUTE"])
def test_any_name_lands_in_a_new_directory_of_the_inbox(tmp_path, recv, name):
    Path("outside").mkdir()
    Path("outside/trace.ct").write_text("kept")
    Path("inbox/link").symlink_to("../outside")
    Path("inbox/file").write_text("kept")
    before = set(tmp_path.rglob("*"))
    name = name.replace(b"ABSOLUTE", bytes(tmp_path / "out"))[:128]
    assert recv.exchange(greeting(name) + HEADER + chunk(3)) == "\n\n"
    directory, file = sorted(set(tmp_path.rglob("*")) - before)
    assert (directory.parent, file) == (tmp_path / "inbox", directory / "trace.ct")
    assert re.fullmatch(r"\w[\w.]*", directory.name, re.A)
    assert Path("inbox/link/trace.ct").read_text() == Path("inbox/file").read_text() == "kept"


@pytest.mark.parametrize("data, reason, kept", [
    (b"", "sender is not", None),
    (b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", "sender is not", None),
    (greeting(b"x")[:30], "sender is not", None),
    (greeting(b"x") + b"not a recording at all", "not a recording", None),
    (greeting(b"x") + HEADER + chunk(2, 0xffffffff), "too large", HEADER),
    (greeting(b"x") + HEADER + bytes(20), "damaged", HEADER),
    (greeting(b"x") + HEADER + chunk(9) + chunk(2, 100) + b"half", "ended", HEADER + chunk(9)),
], ids="nothing http half-greeting text huge zeros half-chunk".split())
def test_bad_input_is_answered_and_recv_goes_on(plain_cc, calltrail, recv, data, reason, kept):
    assert reason in recv.exchange(data)
    calltrail("record", *recv.options, plain_cc(CHAIN)).checked()
    assert received().tree() == CHAIN_TREE
    assert [path.read_bytes() for path in Path("inbox").glob("x/*")] == [kept] * bool(kept)


def test_stalled_senders_lock_nobody_out_and_their_number_is_bounded(plain_cc, calltrail, recv):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with contextlib.ExitStack() as stack:
        for number in range(1030):
            sender = stack.enter_context(socket.create_connection((LOOPBACK, int(recv.port))))
            sender.sendall(HEADER[:number % len(HEADER)])
        recv.await_notice("1024 senders are connected")
        calltrail("record", *recv.options, plain_cc(CHAIN)).checked()
    assert received().tree() == CHAIN_TREE


def wait_for_first_calls(sender):
    sender.wait_for_output("ready")
    wait_until(lambda: "leaf" in run(CALLTRAIL, "report", "-d", received().path).stdout,
               "the first calls")


def test_what_arrived_is_kept_when_the_sender_dies(plain_cc, calltrail, recv):
    with calltrail.start("record", *recv.options, plain_cc(PAUSING), 1) as sender:
        wait_for_first_calls(sender)
        sender.signal_group(signal.SIGKILL)
        recv.await_notice("cut short")
    assert received().counts("leaf") == [1000]
    assert received().is_cut_short()


def test_the_program_finishes_when_recv_dies(plain_cc, calltrail, recv):
    with calltrail.start("record", *recv.options, plain_cc(PAUSING), 3_000_000) as sender:
        wait_for_first_calls(sender)
        os.kill(recv.process.pid, signal.SIGTERM)
        wait_until(lambda: not is_running(recv.process.pid), "the end of recv")
        Path("go").touch()
        result = sender.wait().checked()
    assert result.stdout.endswith("done\n")
    assert mentions(result.stderr, f"cannot send to {LOOPBACK}", "cut short")
    assert received().is_cut_short()


@pytest.mark.parametrize("options, under, reason", [
    (["--max-size", "200K"], [], "--max-size"),
    ([], ["prlimit", f"--fsize={200 << 10}"], "too large"),
])
def test_the_sender_hears_why_there_is_no_more_room(plain_cc, calltrail, start_recv, options,
                                                    under, reason):
    recv = start_recv(*options, under=under)
    result = calltrail("record", *recv.options, plain_cc(LOOP), 5_000_000).checked()
    assert mentions(result.stderr, reason, "cut short")
    assert 0 < received().counts("leaf")[0] < 5_000_000
    assert (received().path / "trace.ct").stat().st_size <= 200 << 10


def test_the_last_calls_of_a_ring_can_be_sent(plain_cc, calltrail, recv):
    calltrail("record", *recv.options, "--ring", "1M", plain_cc(CHAIN)).checked()
    assert received().tree() == CHAIN_TREE


def test_without_a_receiver_the_program_does_not_run(plain_cc, calltrail):
    with socket.socket() as closed:
        closed.bind((LOOPBACK, 0))
        port = closed.getsockname()[1]
        result = calltrail("record", "--host", LOOPBACK, "--port", port, plain_cc(CHAIN))
    assert (result.status, result.stdout) == (1, "")
    assert mentions(result.stderr, str(port), "refused", "calltrail recv")


def test_a_port_that_is_taken_is_named(calltrail, recv):
    result = calltrail("recv", "--port", recv.port)
    assert result.status == 1
    assert mentions(result.stderr, recv.port, "in use")


@pytest.mark.parametrize("words, reason", [
    ("recv --port 65536", "not a port"),
    ("recv --port http", "not a port"),
    ("recv --port 0 -d /dev/null", "/dev/null"),
    ("record --port 1 true", "needs --host"),
    (f"live --host {LOOPBACK} true", "record"),
])
def test_a_mistake_is_named(calltrail, words, reason):
    result = calltrail(*words.split())
    assert result.status == 1
    assert reason in result.stderr
