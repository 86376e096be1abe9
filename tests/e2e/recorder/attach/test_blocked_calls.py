"""A system call that is under way at an attach or a detach ends as it would have."""

import os
import re
import signal
import time
from pathlib import Path

import pytest

from support.attaching import attached, running
from support.pipe_server import await_state
from support.process import Process, wait_until

# Makes the call CALL, and prints whether it gave RIGHT and how long it took. A child does RELEASE
# once the file "go" is there. `s` is a pair of sockets, and `p` a pipe.
BLOCKING = r"""
    #include "hazard.h"
    #include <linux/aio_abi.h>
    #include <netinet/in.h>
    #include <poll.h>
    #include <semaphore.h>
    #include <sys/epoll.h>
    #include <sys/mman.h>
    #include <sys/msg.h>
    #include <sys/sem.h>
    #include <sys/sendfile.h>
    #include <sys/socket.h>
    #include <sys/syscall.h>
    #include <sys/uio.h>
    #include <sys/un.h>
    #include <time.h>
    #define SIZE (1 << 21)
    #define TIME (&(struct timespec){ SECONDS })
    static unsigned char data[SIZE], in[SIZE];
    static struct iovec out_parts[] = { { data, 100 }, { data + 100, SIZE - 200 },
                                        { data + SIZE - 100, 100 } };
    static struct iovec in_parts[] = { { in, 100 }, { in + 100, SIZE - 100 } };
    static struct mmsghdr to_send[] = { { { .msg_iov = out_parts, .msg_iovlen = 3 } } };
    static struct mmsghdr to_get[] = { { { .msg_iov = in_parts, .msg_iovlen = 2 } } };
    static struct sockaddr_un address = { AF_UNIX, "socket" };
    static struct epoll_event event = { EPOLLIN };
    static int s[2], p[2], file, other;
    static aio_context_t aio;
    static sigset_t signals;

    static int timed(int fd)
    {
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ SECONDS }, 16);
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ SECONDS }, 16);
        return fd;
    }
    static void fill(int fd) { while (send(fd, data, 4096, MSG_DONTWAIT) > 0); }
    static void empty(int fd) { while (recv(fd, in, SIZE, MSG_DONTWAIT) > 0); }
    static int listener(void)
    {
        int fd = socket(AF_UNIX, SOCK_STREAM, 0);
        CHECK(!bind(fd, (void *)&address, sizeof(address)) && !listen(fd, 0));
        return fd;
    }
    static int join(void)
    {
        return connect(timed(socket(AF_UNIX, SOCK_STREAM, 0)), (void *)&address, sizeof(address));
    }
    static void take_all(int fd)
    {
        for (long got = 0, more; got < SIZE; got += more)
            CHECK((more = read(fd, in + got, SIZE - got)) > 0);
        CHECK(!memcmp(in, data, SIZE));
    }
    static void drop_semaphore(void) { semctl(other, 0, IPC_RMID); }
    static int semaphore(void) { atexit(drop_semaphore); return semget(IPC_PRIVATE, 1, 0600); }
    static double now(void)
    {
        struct timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        return time.tv_sec + time.tv_nsec / 1e9;
    }
    int main(void)
    {
        for (long i = 0; i < SIZE; i++)
            data[i] = i * i >> 7;
        CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, s) && !pipe(p));
        CHECK(pwrite(file = open("file", O_RDWR | O_CREAT, 0600), data, SIZE, 0) == SIZE);
        sigaddset(&signals, SIGUSR1);
        sigprocmask(SIG_BLOCK, &signals, NULL);
        SETUP;
        pid_t child = fork();
        if (!child) {
            while (access("go", F_OK))
                usleep(1000);
            RELEASE;
            _exit(0);
        }
        dprintf(1, "ready\n");
        double start = now();
        long result = CALL;
        int is_right = RIGHT;
        dprintf(1, "%s: %ld, errno %d, after %f s\n", is_right ? "right" : "wrong", result, errno,
                now() - start);
        return wait_for(child);
    }
"""

ALL_IN = "result == SIZE && !memcmp(in, data, SIZE)"
FIRST_PART, SECOND_PART = "write(s[1], data, 999)", "write(s[1], data + 999, SIZE - 999)"

# name: setup, call, release, right
PART_WAY = {
    "write to a pipe": ("", "write(p[1], data, SIZE)", "take_all(p[0])", "result == SIZE"),
    "writev": ("", "writev(p[1], out_parts, 3)", "take_all(p[0])", "result == SIZE"),
    "pwritev2": ("", "pwritev2(s[0], out_parts, 3, -1, 0)", "take_all(s[1])", "result == SIZE"),
    "send": ("", "send(s[0], data, SIZE, 0)", "take_all(s[1])", "result == SIZE"),
    "send with a timeout": ("timed(s[0])", "send(s[0], data, SIZE, 0)", "take_all(s[1])",
                            "result == SIZE"),
    "sendmsg": ("", "sendmsg(s[0], &to_send->msg_hdr, 0)", "take_all(s[1])", "result == SIZE"),
    "sendfile": ("", "sendfile(s[0], file, NULL, SIZE)", "take_all(s[1])", "result == SIZE"),
    "recv": (FIRST_PART, "recv(s[0], in, SIZE, MSG_WAITALL)", SECOND_PART, ALL_IN),
    "recvmsg": (FIRST_PART, "recvmsg(s[0], &to_get->msg_hdr, MSG_WAITALL)", SECOND_PART, ALL_IN),
    "recv until the end": (FIRST_PART, "recv(s[0], in, SIZE, MSG_WAITALL)",
                           "write(s[1], data, 1); shutdown(s[1], SHUT_WR)", "result == 1000"),
}

READABLE = "write(s[1], data, 1)"
WATCH = "epoll_ctl(other = epoll_create(1), EPOLL_CTL_ADD, s[0], &event)"
FULL = "fill(timed(s[0]))"
TAKE, GIVE = "&(struct sembuf){ 0, -1 }, 1", "semop(other, &(struct sembuf){ 0, 1 }, 1)"
POLL_BY_AIO = """syscall(SYS_io_setup, 1, &aio); SKIP_UNLESS(syscall(SYS_io_submit, aio, 1,
    &(struct iocb *){ &(struct iocb){ .aio_lio_opcode = 5, .aio_fildes = s[0], .aio_buf = POLLIN }
    }) == 1)"""

# All that signal(7) says a stop can interrupt. name: setup, call, release, result on timeout
WITH_TIMEOUT = {
    "accept": ("other = timed(listener())", "accept(other, NULL, NULL)", "join()", "-1"),
    "connect": ("other = listener(); join()", "join()", "accept(other, NULL, NULL)", "-1"),
    "read": ("timed(s[0])", "read(s[0], in, 9)", READABLE, "-1"),
    "readv": ("timed(s[0])", "readv(s[0], in_parts, 2)", READABLE, "-1"),
    "preadv2": ("timed(s[0])", "preadv2(s[0], in_parts, 2, -1, 0)", READABLE, "-1"),
    "recv": ("timed(s[0])", "recv(s[0], in, 9, 0)", READABLE, "-1"),
    "recvmsg": ("timed(s[0])", "recvmsg(s[0], &to_get->msg_hdr, 0)", READABLE, "-1"),
    "recvmmsg": ("timed(s[0])", "recvmmsg(s[0], to_get, 1, 0, NULL)", READABLE, "-1"),
    "splice in": ("timed(s[0])", "splice(s[0], NULL, p[1], NULL, 9, 0)", READABLE, "-1"),
    "write": (FULL, "write(s[0], data, 9)", "empty(s[1])", "-1"),
    "send": (FULL, "send(s[0], data, 9, 0)", "empty(s[1])", "-1"),
    "sendmmsg": (f"{FULL}; to_send->msg_hdr.msg_iovlen = 1", "sendmmsg(s[0], to_send, 1, 0)",
                 "empty(s[1])", "-1"),
    "sendfile": (FULL, "sendfile(s[0], file, NULL, 9)", "empty(s[1])", "-1"),
    "splice out": (f"{FULL}; write(p[1], data, 9)", "splice(p[0], NULL, s[0], NULL, 9, 0)",
                   "empty(s[1])", "-1"),
    "epoll_wait": (WATCH, "epoll_wait(other, &event, 1, SECONDS * 1000)", READABLE, "0"),
    "epoll_pwait": (WATCH, "epoll_pwait(other, &event, 1, SECONDS * 1000, &signals)", READABLE,
                    "0"),
    "poll": ("", "poll(&(struct pollfd){ s[0], POLLIN }, 1, SECONDS * 1000)", READABLE, "0"),
    "ppoll": ("", "ppoll(&(struct pollfd){ s[0], POLLIN }, 1, TIME, NULL)", READABLE, "0"),
    "semtimedop": ("other = semaphore()", f"semtimedop(other, {TAKE}, TIME)", GIVE, "-1"),
    "sigtimedwait": ("", "sigtimedwait(&signals, NULL, TIME)", "kill(getppid(), SIGUSR1)", "-1"),
    "io_getevents": (POLL_BY_AIO, "syscall(SYS_io_getevents, aio, 1, 1, in, TIME)", READABLE, "0"),
}
WITHOUT_TIMEOUT = {
    "semop": ("other = semaphore()", f"semop(other, {TAKE})", GIVE),
    "sigwaitinfo": ("", "sigwaitinfo(&signals, NULL)", "kill(getppid(), SIGUSR1)"),
}


def blocking(cc, setup, call, release, right, seconds=100):
    source = BLOCKING
    for word, text in {"SETUP": setup, "CALL": call, "RELEASE": release, "RIGHT": right}.items():
        source = re.sub(rf"\b{word}\b", text, source)
    return cc(source, "-w", f"-DSECONDS={seconds}")


def await_blocking(process):
    await_state(process, "S")
    if process.stdout != "ready\n":
        pytest.skip(f"on this kernel the call does not wait, untraced: {process.stdout.split()}")


def check_through_attaching(program):
    with running(program) as process:
        await_blocking(process)
        with attached(process.pid):
            pass
        with attached(process.pid):
            pass
        assert process.stdout == "ready\n"
        Path("go").touch()
        assert process.wait().checked().stdout.startswith("ready\nright")


@pytest.mark.parametrize("name", PART_WAY)
def test_a_transfer_that_is_part_way_is_finished(plain_cc, name):
    check_through_attaching(blocking(plain_cc, *PART_WAY[name]))


@pytest.mark.parametrize("name", [*WITH_TIMEOUT, *WITHOUT_TIMEOUT])
def test_a_call_that_a_stop_would_fail_goes_on(plain_cc, name):
    setup, call, release, *on_timeout = {**WITH_TIMEOUT, **WITHOUT_TIMEOUT}[name]
    right = f"result > {on_timeout[0] if on_timeout else -1}"
    check_through_attaching(blocking(plain_cc, setup, call, release, right))


def test_a_transfer_may_end_while_it_is_traced(cc):
    with running(blocking(cc, *PART_WAY["writev"])) as process:
        await_state(process, "S")
        with attached(process.pid, until_exit=True) as trace:
            Path("go").touch()
        assert process.wait().checked().stdout.startswith("ready\nright")
    assert "writev" in trace.tree()


def test_a_signal_still_cuts_a_transfer_short(plain_cc):
    handle = "sigaction(SIGUSR2, &(struct sigaction){ (void *)leaf }, NULL)"
    program = blocking(plain_cc, handle, "write(p[1], data, SIZE)", "",
                       "result == fcntl(p[1], F_GETPIPE_SZ)")
    with running(program) as process:
        await_state(process, "S")
        with attached(process.pid):
            pass
        await_state(process, "S")
        os.kill(process.pid, signal.SIGUSR2)
        process.wait_for_output(" s\n")
        assert "right" in process.stdout


def test_python_prints_all_that_it_was_given():
    os.mkfifo("output")
    with Process("sh", "-c", "exec python3 -uc 'print(\"x\" * 1000000)' >output") as process, \
            open("output") as output:
        first = output.read(1)
        await_state(process, "S")
        with attached(process.pid, "-P", "Py_Exit"):
            pass
        assert len(first + output.read()) == 1_000_001
        assert process.wait().status == 0


# A local listener's queue cannot be polled for room, so connect's timeout does start afresh.
@pytest.mark.timing
@pytest.mark.parametrize("name", [name for name in WITH_TIMEOUT if name != "connect"])
def test_a_timeout_does_not_start_afresh(plain_cc, name):
    setup, call, _, result = WITH_TIMEOUT[name]
    right = f"result == {result} && (!result || errno == EAGAIN)"
    with running(blocking(plain_cc, setup, call, "", right, seconds=1)) as process:
        await_blocking(process)
        time.sleep(0.3)
        with attached(process.pid):
            time.sleep(0.3)
        wait_until(lambda: " s\n" in process.stdout, "the timeout")
        Path("go").touch()
        verdict, seconds = re.search(r"(\w+): .* after (.*) s", process.wait().stdout).groups()
    assert verdict == "right" and 0.99 < float(seconds) < 1.1
