"""No system call of the tracer's may be the one that a sandbox kills the program for."""

import os
import signal
from pathlib import Path

import pytest

from support.attaching import NOBODY, attached, running
from support.compiler import Compiler
from support.output import mentions
from support.pipe_server import SERVER, ask, await_next_read, ends_well
from support.process import run, wait_until
from support.programs import CHAIN, SHAPE_LIBRARY
from support.tracer import Recording

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can read another's filter")

# confine(FIRST, REST, CALL...) gives these calls the first action, and all others the second.
FILTER = r"""
    #include "hazard.h"
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #define ALLOW SECCOMP_RET_ALLOW
    #define KILL 0x80000000
    #define TRAP SECCOMP_RET_TRAP
    #define REFUSE (SECCOMP_RET_ERRNO | EPERM)
    #define CLONE3 435
    #ifdef __aarch64__
    #define RSEQ 293
    #else
    #define RSEQ 334
    #endif
    #define FOR_THREADS SYS_clone, CLONE3, RSEQ, SYS_set_robust_list, SYS_exit, SYS_futex, \
        SYS_mprotect, SYS_munmap, SYS_madvise, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_brk, \
        SYS_getrandom, SYS_mmap
    #define confine(first, rest, ...) install(first, rest, (int[]){ __VA_ARGS__, -1 })
    static void install(unsigned first, unsigned rest, int *calls)
    {
        struct sock_filter rules[200] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0) }, *at = rules + 1;
        for (; *calls >= 0; calls++) {
            *at++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, *calls, 0, 1);
            *at++ = (struct sock_filter)BPF_STMT(BPF_RET, first);
        }
        *at++ = (struct sock_filter)BPF_STMT(BPF_RET, rest);
        struct sock_fprog filter = { at - rules, rules };
        CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    #ifdef BY_SECCOMP
        CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter));
    #else
        CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    #endif
    }
    KEEP void *work(void *unused) { for (int i = 0; i < 300000; i++) leaf(i); return NULL; }
"""


def sandboxed(cc, body, *flags, name="prog"):
    return cc(f"{FILTER} int main(int argc, char **argv) {{ {body}; }}", "-w", *flags, name=name)


@pytest.mark.parametrize("way", ["BY_PRCTL", "BY_SECCOMP"])
@pytest.mark.parametrize("action", ["KILL", "TRAP", "REFUSE"])
def test_a_thread_in_a_sandbox_is_traced(plain_cc, calltrail, way, action):
    program = sandboxed(plain_cc, f"""
        confine(ALLOW, {action}, FOR_THREADS, SYS_write, SYS_exit_group);
        join_thread(start_thread(work, 0));
        work(NULL);
        write(1, "ok", 2)
    """, f"-D{way}")
    assert calltrail.record_unchanged(program).counts("work", "leaf") == [2, 600_000]


def test_a_sandbox_that_allows_almost_nothing_is_survived(cc, calltrail):
    trace = calltrail.record_unchanged(sandboxed(cc, """
        confine(ALLOW, KILL, SYS_write, SYS_exit_group);
        work(NULL);
        write(1, "ok", 2)
    """))
    assert trace.counts("work", "leaf") == [1, 300_000]
    assert trace.is_whole()


@pytest.mark.parametrize("call", ["socket", "connect", "recvmsg", "getpid"])
def test_a_program_that_a_sandbox_starts_runs_untraced_and_is_named(plain_cc, calltrail, call):
    jail = sandboxed(plain_cc, f"confine(KILL, ALLOW, SYS_{call}); execv(argv[1], argv + 1)",
                     name="jail")
    trace = calltrail.record_unchanged(jail, plain_cc(CHAIN))
    assert mentions(trace.result.stderr, "prog ran untraced", "seccomp")


@pytest.mark.parametrize("call", ["gettid", "tkill", "process_vm_readv", "prctl", "getppid"])
def test_a_program_that_a_sandbox_starts_is_traced_if_that_is_safe(plain_cc, calltrail, call):
    jail = sandboxed(plain_cc, f"confine(KILL, ALLOW, SYS_{call}); execv(argv[1], argv + 1)",
                     name="jail")
    program = sandboxed(plain_cc, "join_thread(start_thread(work, 0))")
    trace = calltrail.record_unchanged(jail, program, options="-P .")
    assert trace.counts("work", "leaf") == [1, 300_000]


@pytest.mark.parametrize("change", [
    "prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)",
    pytest.param("prctl(PR_SET_TSC, PR_TSC_SIGSEGV)", id="PR_SET_TSC"),
])
def test_tracing_ends_where_the_clock_is_forbidden(cc, calltrail, change):
    trace = calltrail.record_unchanged(sandboxed(cc, f"""
        work(NULL);
        CHECK(!{change});
        work(NULL);
        write(1, "ok", 2);
        syscall(SYS_exit, 0)
    """))
    assert trace.counts("work", "leaf") == [1, 300_000]
    assert mentions(trace.remarks(), "later calls are missing", "clock")


def test_a_library_is_loaded_again_and_again_without_writable_code(cc, calltrail):
    library = cc.library(SHAPE_LIBRARY, name="libshape.so")
    program = sandboxed(cc, """
        for (int i = 0; i < 4; i++) {
            void *library = dlopen(argv[1], RTLD_NOW);
            printf("%d ", ((int (*)(int))dlsym(library, "shape_area"))(i));
            dlclose(library);
            SKIP_UNLESS(i || !prctl(65 /* PR_SET_MDWE */, 1, 0, 0, 0));
        }
    """)
    if run(program, library).status == 77:
        pytest.skip("PR_SET_MDWE needs Linux 6.3")
    trace = calltrail.record_unchanged(program, library, options="-P . -P .@libshape")
    assert trace.counts("shape_area", "shape_side") == [4, 8]


def confined_server(cc, confinement):
    source = SERVER.replace("EXTRA", "").replace('#include "hazard.h"', FILTER)
    return cc(source.replace('CHECK(write(1, "ready', f"""
        setvbuf(stdout, malloc(99), _IOFBF, 99); {confinement}; CHECK(write(1, "ready"""), "-w")


# Docker refuses what it does not list. systemd kills for what SystemCallFilter= leaves out.
USUAL_FILTERS = {
    "Docker": "confine(REFUSE, ALLOW, SYS_perf_event_open, SYS_bpf, SYS_mount, SYS_unshare, 435)",
    "systemd": "confine(KILL, ALLOW, SYS_perf_event_open, SYS_ptrace, SYS_mount, SYS_bpf, 438,"
               " SYS_process_vm_readv, SYS_process_vm_writev, SYS_mlock, SYS_munlock)",
    "systemd without writable code": "prctl(65, 1, 0, 0, 0); confine(KILL, ALLOW, SYS_ptrace)",
}


@needs_root
@pytest.mark.parametrize("name", USUAL_FILTERS)
def test_a_process_under_a_usual_filter_is_attached_to(plain_cc, name):
    with running(confined_server(plain_cc, USUAL_FILTERS[name])) as process:
        for _ in range(2):
            with attached(process.pid) as trace:
                ask(process, "ab")
                await_next_read(process)
            assert trace.counts("handle", "leaf") == [2, 2]
        assert ends_well(process)


@needs_root
@pytest.mark.parametrize("confinement, cause", [
    ("confine(ALLOW, KILL, SYS_read, SYS_write, SYS_exit_group)", "might kill it for"),
    ("confine(KILL, ALLOW, SYS_openat)", "might kill it for openat"),
    ("confine(TRAP, ALLOW, SYS_getpid)", "might kill it for getpid"),
    ("prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)", "strict seccomp"),
])
def test_an_attach_that_could_kill_is_refused_untouched(plain_cc, calltrail, confinement, cause):
    with running(confined_server(plain_cc, confinement)) as process:
        maps = Path(f"/proc/{process.pid}/maps").read_text()
        result = calltrail("record", "-p", process.pid)
        assert result.status > 0 and cause in result.stderr
        assert Path(f"/proc/{process.pid}/maps").read_text() == maps
        ask(process, "alive")


@needs_root
def test_a_filter_that_comes_during_the_recording_is_obeyed_at_the_detach(plain_cc, calltrail):
    source = SERVER.replace('#include "hazard.h"', FILTER).replace(
        "EXTRA", "if (request == 'f') confine(ALLOW, KILL, SYS_read, SYS_write, SYS_exit_group)")
    with running(plain_cc(source, "-w")) as process:
        ask(process, "a")
        with calltrail.start("record", "-p", process.pid) as recorder:
            wait_until(lambda: "attached" in recorder.stderr, "the recorder")
            ask(process, "fb")
            recorder.signal_group(signal.SIGINT)
            assert mentions(recorder.wait().checked().stderr, "switched off", "seccomp")
        assert Recording(Path("calltrail.data").resolve()).counts("handle") == [2]
        assert ends_well(process)


@needs_root
def test_a_user_who_cannot_read_the_filter_is_told_of_sudo_and_force(public_folder):
    user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
            "env", "-C", public_folder]
    program = confined_server(Compiler(public_folder), USUAL_FILTERS["Docker"])
    with running(*user, program) as process:
        words = [*user, "./calltrail", "record", "-p", process.pid, "--duration", "1ms"]
        result = run(*words)
        assert result.status > 0 and mentions(result.stderr, "sudo", "--force")
        assert "attached" in run(*words, "--force").checked().stderr
        assert ends_well(process, public_folder)


@pytest.mark.parametrize("name", ["Docker", "systemd without writable code"])
def test_the_tool_works_inside_the_same_sandbox(plain_cc, calltrail, name):
    confinement = USUAL_FILTERS[name].replace("SYS_ptrace", "SYS_mount")
    jail = sandboxed(plain_cc, f"{confinement}; execvp(argv[1], argv + 1)", name="jail")
    script = """"$1" >log & until [ -s log ]; do sleep 0.01; done
        "$0" -p $! --duration 1ms && "$0" "$2" && printf q >requests && wait $!"""
    result = run(jail, "sh", "-c", script, calltrail.tool, confined_server(plain_cc, ""),
                 plain_cc(CHAIN, name="chain")).checked()
    assert mentions(result.stdout, r"serve\(\)", r"b\(\)")
