"""Attaching under conditions that could cost the process its data or its life."""

import itertools
import os
import signal
from pathlib import Path

import pytest

from support.attaching import attached, code_of, running
from support.pipe_server import SERVER, ask, ends_well
from support.programs import PAUSING

# Two threads on one CPU add to a counter, and spend nearly all their time in the sequence.
RESTARTABLE = r"""
    #include "hazard.h"
    #include <sched.h>
    extern const long __rseq_offset __attribute__((weak));
    extern const int __rseq_size __attribute__((weak));
    static long counter;
    static volatile int ends;
    KEEP void add(void *area, long *value)
    {
        __asm__ volatile(
            ".pushsection .data; .balign 32; 3: .long 0, 0; .quad 1f, 2f - 1f, 4f; .popsection;"
            X86("0: lea 3b(%%rip), %%rax; mov %%rax, 8(%0); 1: mov (%1), %%rax;"
                ".rept 200; pause; .endr; inc %%rax; mov %%rax, (%1);"
                "2: jmp 5f; .long 0x53053053; 4: jmp 0b; 5:" :: "D"(area), "S"(value) : "rax",)
            ARM("0: adrp x9, 3b; add x9, x9, :lo12:3b; str x9, [%0, 8]; 1: ldr x9, [%1];"
                ".rept 200; isb; .endr; add x9, x9, 1; str x9, [%1];"
                "2: b 5f; .inst 0xd428bc00; 4: b 0b; 5:" :: "r"(area), "r"(value) : "x9",)
            "memory", "cc");
    }
    static void *work(void *unused)
    {
        char *self;
        long done = 0;
        __asm__(X86("mov %%fs:0, %0") ARM("mrs %0, tpidr_el0") : "=r"(self));
        for (; !ends; done++)
            add(self + __rseq_offset, &counter);
        return (void *)done;
    }
    static void end(int number) { ends = 1; }
    int main(void)
    {
        cpu_set_t one = {};
        CPU_SET(sched_getcpu(), &one);
        sched_setaffinity(0, sizeof(one), &one);
        signal(SIGTERM, end);
        if (!&__rseq_size || !__rseq_size)
            return dprintf(1, "ready, without rseq") < 0;
        pthread_t other = start_thread(work, 0);
        dprintf(1, "ready ");
        long done = (long)work(NULL) + join_thread(other);
        printf("lost %ld", done - counter);
    }
"""


def test_a_thread_in_a_restartable_sequence_starts_it_again(plain_cc, calltrail):
    with running(plain_cc(RESTARTABLE)) as process:
        if "without rseq" in process.stdout:
            pytest.skip("glibc registers restartable sequences from 2.35 on")
        for _ in range(5):
            calltrail("record", "-p", process.pid, "--nop", "--duration", "1ms").checked()
        os.kill(process.pid, signal.SIGTERM)
        assert process.wait().checked().stdout == "ready lost 0"


def test_a_context_switch_may_be_the_first_record_that_is_followed(plain_cc, calltrail):
    with running(plain_cc(PAUSING), 1) as process:
        for _ in range(15):
            calltrail("--follow", "-p", process.pid, "--duration", "5ms").checked()


# As with proc_mem.force_override=never, /proc/PID/mem writes only what the process could write.
WITHOUT_FORCE = r"""
    #define _GNU_SOURCE
    #include <errno.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <sys/syscall.h>
    #include <sys/uio.h>
    #include <unistd.h>
    #include <linux/ptrace.h>
    static int pid_behind(int fd)
    {
        char link[64], path[64] = "", end;
        int pid;
        sprintf(link, "/proc/self/fd/%d", fd);
        readlink(link, path, sizeof(path) - 1);
        return sscanf(path, "/proc/%d/me%c", &pid, &end) == 2 ||
               sscanf(path, "/proc/%*d/task/%d/me%c", &pid, &end) == 2 ? pid : 0;
    }
    ssize_t pwrite(int fd, const void *data, size_t size, off_t at)
    {
        struct iovec from = { (void *)data, size }, to = { (void *)at, size };
        int pid = pid_behind(fd);
        if (!pid)
            return syscall(SYS_pwrite64, fd, data, size, at);
        ssize_t done = process_vm_writev(pid, &from, 1, &to, 1, 0);
        return done < 0 ? errno = EIO, -1 : done;
    }
    long ptrace(int request, int tid, void *address, void *data)
    {
        static int writes;
        long word;
        if (request == PTRACE_POKETEXT && ++writes == atoi(getenv("FATAL_WRITE") ?: "0"))
            raise(SIGKILL);
        if (request > PTRACE_TRACEME && request <= PTRACE_PEEKUSR)
            return syscall(SYS_ptrace, request, tid, address, &word) ?: (errno = 0, word);
        return syscall(SYS_ptrace, request, tid, address, data);
    }
"""


def test_threads_are_attached_to_where_proc_does_not_write_code(plain_cc, calltrail, monkeypatch):
    shim = plain_cc.for_the_tool(WITHOUT_FORCE, name="libshim.so")
    source = SERVER.replace("EXTRA", "").replace("mkfifo", "start_thread((void *)pause, 0); mkfifo")
    with running(plain_cc(source)) as process:
        original = code_of(process.pid)
        monkeypatch.setenv("LD_PRELOAD", str(shim))
        with attached(process.pid) as trace:
            ask(process, "ab")
        assert trace.counts("handle", "leaf") == [2, 2]
        assert code_of(process.pid, original) == original
        assert ends_well(process)


# Writes no more than the kernel does at once, and dies after a given number of such writes.
DIES_BETWEEN_PAGES = r"""
    #include <signal.h>
    #include <stdlib.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    ssize_t pwrite(int fd, const void *data, size_t size, off_t at)
    {
        static int crossings;
        size_t first = 4096 - at % 4096;
        if (first < size && ++crossings == atoi(getenv("FATAL_WRITE"))) {
            syscall(SYS_pwrite64, fd, data, first, at);
            raise(SIGKILL);
        }
        return syscall(SYS_pwrite64, fd, data, size, at);
    }
"""
ACROSS_PAGES = "".join(
    f'".p2align 12; .skip {4096 - before}, 0xcc;" PACKED(across{before}, '
    '"lea 1(%rdi), %rax; add $2, %rax; add $3, %rax; ret")' for before in range(1, 5))


def test_a_patch_that_spans_two_pages_is_never_left_half_made(plain_cc, calltrail):
    killer = plain_cc.for_the_tool(DIES_BETWEEN_PAGES, name="libkiller.so")
    names = [f"across{before}" for before in range(1, 5)]
    calls = "; ".join(f"long {name}(long); CHECK({name}(1) == 7)" for name in names)
    program = plain_cc(SERVER.replace("EXTRA", calls) + f"ASM({ACROSS_PAGES});")
    for write in itertools.count(1):
        Path("requests").unlink(missing_ok=True)
        with running(program) as process:
            result = calltrail("record", "--nop", "-p", process.pid, "--duration", "1ms",
                               env={"LD_PRELOAD": killer, "FATAL_WRITE": write})
            ask(process, "a")
            with attached(process.pid) as trace:
                ask(process, "b")
            assert trace.counts(*names) == [1] * 4
            assert ends_well(process)
        if result.status != -signal.SIGKILL:
            break


def test_a_process_that_lives_in_a_handler_is_attached_to(plain_cc):
    """As do PostgreSQL's workers, which are forked in one."""
    source = SERVER.replace("EXTRA", "").replace("int main(void)", "KEEP void work(int number)")
    with running(plain_cc(source + """
        int main(void)
        {
            signal(SIGUSR1, work);
            sigset_t signals = {};
            sigaddset(&signals, SIGUSR1);
            sigprocmask(SIG_BLOCK, &signals, NULL);
            raise(SIGUSR1);
            sigsuspend(&(sigset_t){});
        }
    """)) as process:
        with attached(process.pid) as trace:
            ask(process, "a")
        assert trace.counts("handle") == [1]
        assert ends_well(process)
