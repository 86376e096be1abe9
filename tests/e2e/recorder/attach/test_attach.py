"""`record -p` patches a running process, and leaves it as it was."""

import contextlib
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from support.attaching import NOBODY, attached, code_of, running
from support.compiler import Compiler
from support.output import call_tree, mentions, parse_replay, tree
from support.pipe_server import SERVER, ask, await_next_read, await_state, ends_well, server
from support.process import Process, is_running, run, state_of, wait_until
from support.programs import CHAIN, PAUSING, SHAPE_LIBRARY
from support.tracer import Recording, copy_calltrail

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


def test_the_trace_starts_in_the_frames_that_are_open(cc):
    with running(server(cc)) as process:
        ask(process, "a")
        await_next_read(process)
        with attached(process.pid, "-U", "fflush") as trace:
            ask(process, "bc")
            await_next_read(process)
        ask(process, "d")
        assert ends_well(process)
    request = "\n    handle\n      leaf\n      putchar\n    read"
    shown = trace.tree().replace("__read_chk", "read")
    assert re.sub("__printf_chk", "putchar", shown) == "main\n  serve\n    read" + request * 2
    assert trace.counts("main", "serve", "handle") == [0, 0, 2]


def test_a_frame_that_was_open_ends_when_it_returns(cc):
    with running(server(cc)) as process:
        await_next_read(process)
        with attached(process.pid, "-P", "leaf", "--no-libcall", until_exit=True) as trace:
            ask(process, "a")
            assert ends_well(process)
    assert "remaining functions" not in trace.view("replay")
    assert [call.text for call in parse_replay(trace.view("replay")) if call.nanoseconds
            and "read" not in call.text] == ["main", "serve", "leaf"]


def test_detaching_restores_the_code_and_attaching_again_takes_no_more_memory(cc):
    def memory():
        return re.search(r"VmSize.*", Path(f"/proc/{process.pid}/status").read_text())[0]

    with running(server(cc)) as process:
        original, descriptors = code_of(process.pid), os.listdir(f"/proc/{process.pid}/fd")
        sizes = []
        for request in "abcdefgh":
            with attached(process.pid, "-P", ".", "-P", "^f@libc") as trace:
                assert code_of(process.pid, original) != original
                ask(process, request)
            assert trace.counts("handle") == [1]
            assert code_of(process.pid, original) == original
            sizes.append(memory())
        assert len(set(sizes[1:])) == 1
        assert os.listdir(f"/proc/{process.pid}/fd") == descriptors
        assert "calltrail (deleted)" not in Path(f"/proc/{process.pid}/maps").read_text()
        assert ends_well(process)


def test_a_call_in_flight_keeps_its_name_under_another_selection(cc):
    with running(server(cc, extra="if (request == 'w') { CHECK(write(1, \"w\", 1));"
                                  "while (access(\"go\", F_OK)) usleep(1000); }")) as process:
        with attached(process.pid, "--no-libcall"):
            ask(process, "w")
        with attached(process.pid, "--no-libcall", "-P", "leaf") as trace:
            Path("go").touch()
            ask(process, "x")
            await_next_read(process)
        assert ends_well(process)
    calls = [call for call in parse_replay(trace.view("replay")) if call.depth == 2]
    assert [(call.text, call.nanoseconds is not None) for call in calls] == [
        ("handle", True), ("leaf", True)]


def test_slots_that_were_made_without_a_clock_give_times_to_the_next_recorder(plain_cc):
    with running(server(plain_cc, extra="usleep(5000)")) as process:
        with attached(process.pid, "--clock=none"):
            ask(process, "ab")
        with attached(process.pid) as trace:
            ask(process, "cd")
            await_next_read(process)
    times = [call.nanoseconds for call in parse_replay(trace.view("replay"))
             if call.text == "usleep"]
    assert len(times) == 2 and min(times) >= 5e6


def test_duration_ends_the_recording_and_live_prints_it(plain_cc, calltrail):
    with running(server(plain_cc)) as process:
        await_next_read(process)
        result = calltrail("-p", process.pid, "--duration", "20ms").checked()
        assert call_tree(result.stdout) == "main\n  serve\n    read"
        assert ends_well(process)


BLOCKED = {
    "epoll_wait": "epoll_wait(set, &event, 1, 100000) == 1",
    "poll": "poll(&(struct pollfd){ fd, POLLIN }, 1, 100000) == 1",
    "select": "select(fd + 1, &fds, NULL, NULL, &(struct timeval){ 100 }) == 1",
    "sigtimedwait": "sigtimedwait(&signals, NULL, &(struct timespec){ 100 }) == SIGUSR1",
    "sigsuspend": "sigsuspend(&(sigset_t){}) == -1 && woken",
    "nanosleep": "nanosleep(&(struct timespec){ 100 }, NULL) == -1 && woken",
}


@pytest.mark.parametrize("call", BLOCKED)
def test_a_blocked_system_call_goes_on(plain_cc, call):
    program = plain_cc(r"""
        #include "hazard.h"
        #include <poll.h>
        #include <sys/epoll.h>
        #include <sys/signalfd.h>
        static volatile int woken;
        static void wake(int number) { woken = 1; }
        int main(void)
        {
            sigset_t signals = {}, after;
            struct epoll_event event = { EPOLLIN };
            fd_set fds = {};
            sigaddset(&signals, SIGUSR1);
            sigprocmask(SIG_BLOCK, &signals, NULL);
            signal(SIGUSR2, wake);
            int fd = signalfd(-1, &signals, 0), set = epoll_create(1);
            epoll_ctl(set, EPOLL_CTL_ADD, fd, &event);
            FD_SET(fd, &fds);
            CHECK(write(1, "ready", 5) == 5);
            errno = 4242;
            CHECK(BLOCKED);
            CHECK(woken || errno == 4242);
            sigprocmask(SIG_BLOCK, NULL, &after);
            CHECK(sigismember(&after, SIGUSR1) && !sigismember(&after, SIGTERM));
        }
    """.replace("BLOCKED", BLOCKED[call]))
    with running(program) as process:
        for _ in range(2):
            with attached(process.pid):
                pass
        os.kill(process.pid, signal.SIGUSR2 if "woken" in BLOCKED[call] else signal.SIGUSR1)
        assert process.wait().checked().stdout == "ready"


def test_threads_and_signal_frames_inside_a_patch_window_are_moved(plain_cc):
    program = plain_cc(r"""
        #include "hazard.h"
        void spin(volatile char *flag);
        ASM(FUNC(spin, X86("nop; 1: cmpb $0, (%rdi); je 1b; ret")
                       ARM("1: ldrb w1, [x0]; cbz w1, 1b; ret")));
        static volatile char stop, in_handler, go_on;
        static void linger(int number) { in_handler = 1; while (!go_on) usleep(1000); }
        static void *spinner(void *unused) { spin(&stop); return NULL; }
        int main(void)
        {
            pthread_t threads[] = { start_thread(spinner, 0), start_thread(spinner, 0) };
            signal(SIGUSR1, linger);
            usleep(100000);
            pthread_kill(threads[0], SIGUSR1);
            while (!in_handler)
                usleep(1000);
            CHECK(write(1, "ready", 5) == 5);
            while (access("go", F_OK))
                usleep(1000);
            go_on = stop = 1;
            spin(&stop);
            return join_thread(threads[0]) + join_thread(threads[1]);
        }
    """)
    with running(program) as process:
        with attached(process.pid, "-P", "spin", until_exit=True) as trace:
            Path("go").touch()
            process.wait().checked()
    assert trace.counts("spin") == [1]


# Each calls a function, and says whether what it was given has stayed the same meanwhile.
MISLEADING = {
    "no CFI, and a table in the frame pointer": r"""
        void bare(u64 *table, void (*function)(void));
        ASM(".globl bare; bare:"
            X86("push %rbp; mov %rdi, %rbp; call *%rsi; pop %rbp; ret;")
            ARM("stp x29, x30, [sp, -16]!; mov x29, x0; blr x1; ldp x29, x30, [sp], 16; ret;"));
        KEEP u64 where(void) { return (u64)__builtin_return_address(0); }
        KEEP u64 in_small_frame(void) { u64 address = where(); NO_TAIL_CALL(); return address; }
        KEEP int survives(void (*function)(void))
        {
            u64 table[8], address = in_small_frame(), same = 0;
            for (int i = 0; i < 8; i++)
                table[i] = address;
            bare(table, function);
            for (int i = 0; i < 8; i++)
                same += table[i] == address;
            return same == 8;
        }
    """,
    "CFI that takes a function pointer for the return address": r"""
        void *careless(void *pointer, void (*function)(void));
        ASM(FUNC(careless, X86("push %rdi; call *%rsi; pop %rax; ret")
                 ARM("stp x30, x0, [sp, -16]!;" CFA(16) ".cfi_offset 30, -8; blr x1;"
                     "ldp x30, x0, [sp], 16; ret")));
        KEEP int survives(void (*function)(void)) { return careless(leaf, function) == leaf; }
    """,
}


@pytest.mark.parametrize("code", MISLEADING)
def test_data_that_looks_like_an_open_frame_is_left_as_it_is(plain_cc, code):
    program = plain_cc('#include "hazard.h"' + MISLEADING[code] + r"""
        KEEP void linger(void)
        {
            CHECK(write(1, "ready", 5) == 5);
            while (access("go", F_OK))
                usleep(1000);
        }
        int main(void) { CHECK(survives(linger)); }
    """, "-O2")
    with running(program) as process:
        with attached(process.pid, until_exit=True):
            Path("go").touch()
            process.wait().checked()


def test_a_handler_that_was_open_returns_to_exactly_what_it_interrupted(plain_cc):
    """On x86-64, `crunch` keeps its locals below the stack pointer."""
    program = plain_cc(r"""
        #include "hazard.h"
        #include <execinfo.h>
        static volatile char is_inside, stop;
        KEEP u64 crunch(u64 seed)
        {
            volatile u64 first = seed + 1, second = seed + 2, third = seed + 3;
            while (!stop)
                is_inside = 1;
            return first * second * third;
        }
        KEEP void linger(int number)
        {
            void *frames[32];
            int before = backtrace(frames, 32);
            CHECK(write(1, "ready", 5) == 5);
            while (access("go", F_OK))
                usleep(1000);
            CHECK(before > 4 && backtrace(frames, 32) == before);
            stop = 1;
        }
        int main(void)
        {
            signal(SIGUSR1, linger);
            pthread_t thread = start_thread((void *)crunch, 1);
            while (!is_inside)
                usleep(1000);
            pthread_kill(thread, SIGUSR1);
            CHECK(join_thread(thread) == 2 * 3 * 4);
        }
    """)
    with running(program) as process:
        with attached(process.pid, "--no-libcall", until_exit=True) as trace:
            Path("go").touch()
            process.wait().checked()
    assert trace.tree(root="crunch").startswith("crunch\n  linger")


@pytest.mark.parametrize("function", ["hops", "leads_to_hop"])
def test_a_thread_on_its_way_through_an_island_survives_detaching(plain_cc, function):
    """It waits one instruction into the patch. An island is a jump in padding, which comes back."""
    program = plain_cc(r"""
        #include "hazard.h"
        char hops(void), leads_to_hop(void);
        ASM(FUNC(roomy, "mov $1, %eax; ret") ".fill 20, 1, 0xcc\n"
            PACKED(hops, "mov $7, %al; ret")
            PACKED(leads_to_hop, "mov $7, %al; nop; jmp 1f") PACKED(one_byte, "1: ret")
            PACKED(neighbour, "mov $2, %eax; ret"));
        static void step(int number, siginfo_t *info, void *context)
        {
            static greg_t before;
            greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
            if (before == (greg_t)FUNCTION) {
                signal(SIGTRAP, SIG_DFL);
                registers[REG_EFL] &= ~0x100;
                CHECK(registers[REG_RIP] != before + 2 && write(1, " there", 6) == 6);
                while (access("detached", F_OK))
                    usleep(1000);
            }
            before = registers[REG_RIP];
        }
        int main(void)
        {
            sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = step, .sa_flags = SA_SIGINFO },
                      NULL);
            CHECK(write(1, "ready", 5) == 5);
            while (access("attached", F_OK))
                usleep(1000);
            CHECK(leads_to_hop() == 7);
            __asm__ volatile("pushf; orl $0x100, (%rsp); popf");
            CHECK(FUNCTION() == 7);
        }
    """, f"-DFUNCTION={function}")
    with running(program) as process:
        with attached(process.pid, "-P", "hop|one_byte", "--no-libcall") as trace:
            Path("attached").touch()
            process.wait_for_output(" there")
        Path("detached").touch()
        assert process.wait().checked().stdout == "ready there"
    assert trace.counts("leads_to_hop", "one_byte") == [1, 1]


def test_libraries_that_are_loaded_and_children_that_are_forked_are_traced_and_restored(cc):
    library = cc.library(SHAPE_LIBRARY, name="libshape.so")
    program = server(cc, extra=f"""
        if (request == 'l')
            ((int (*)(int))dlsym(dlopen("{library}", RTLD_NOW), "shape_area"))(2);
        if (request == 'f' && !fork()) {{
            leaf(0);
            dprintf(2, "%d", getpid());
            pause();
        }}
    """)
    with running(program) as process:
        original = code_of(process.pid)
        with attached(process.pid, "-P", ".", "-P", ".@libshape") as trace:
            ask(process, "lf")
            wait_until(lambda: process.stderr, "the child")
        assert trace.counts("shape_area", "shape_side", "leaf") == [1, 2, 3]
        assert code_of(int(process.stderr), original) == original
        [loaded] = (code for (path, _), code in code_of(process.pid).items() if "libshape" in path)
        assert loaded in library.read_bytes()


def test_a_program_that_the_process_starts_is_traced(plain_cc):
    child = plain_cc(CHAIN, name="child")
    with running(server(plain_cc, extra=f'CHECK(system("{child}") == 0)')) as process:
        with attached(process.pid) as trace:
            ask(process, "s")
    assert trace.counts("handle", "a", "b") == [1, 1, 1]


def test_a_program_that_was_replaced_on_disk_keeps_its_own_names(plain_cc):
    program = server(plain_cc)
    with running(program) as process:
        plain_cc("int main(void) { return 0; }", name="next").rename(program)
        with attached(process.pid) as trace:
            ask(process, "a")
    assert trace.counts("handle", "leaf") == [1, 1]


def test_a_stopped_process_stays_stopped(plain_cc):
    with running(server(plain_cc)) as process:
        await_next_read(process)
        os.kill(process.pid, signal.SIGSTOP)
        await_state(process, "T")
        with attached(process.pid):
            pass
        await_state(process, "T")
        os.kill(process.pid, signal.SIGCONT)
        assert ends_well(process)


def test_a_process_whose_first_thread_has_exited_is_attached_to(plain_cc):
    program = plain_cc(SERVER.replace("EXTRA", "").replace(
        "serve(fd);", "start_thread((void *)serve, fd); pthread_exit(NULL);"))
    with running(program) as process:
        await_state(process, "Z")
        with attached(process.pid) as trace:
            ask(process, "a")
    assert trace.counts("handle") == [1]


@pytest.mark.parametrize("setup", [
    "mount -t proc none /proc; mount -t tmpfs none {tool}",
    "mount -t tmpfs none /proc; mount -t tmpfs none {tool}; mount -t tmpfs none /dev/shm",
], ids=["with proc", "without"])
def test_a_process_in_other_namespaces_is_attached_to(plain_cc, setup):
    command = ["unshare", "-Urmnpf", "sh", "-ec"]
    os.mkdir("tool")
    tool = copy_calltrail(Path("tool").resolve())
    setup = setup.format(tool=tool.parent)
    if run(*command, setup).status != 0:
        pytest.skip("this system does not allow these namespaces")
    with running(*command, f"{setup}; exec {server(plain_cc)}") as process:
        pid = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        with attached(pid, tool=tool) as trace:
            ask(process, "ab")
        assert trace.tree().startswith(tree("""
            main
              serve
                read
                handle
        """))
        assert trace.counts("handle") == [2]
        assert ends_well(process)


@needs_root
def test_root_attaches_to_another_users_process_and_not_the_reverse(plain_cc, public_folder):
    become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
              "env", "-C", public_folder]
    os.mkdir("private", 0o700)
    for name in ("calltrail", "libmcount.so"):
        shutil.copy(public_folder / name, "private")
    with running(*become, server(Compiler(public_folder))) as process:
        with attached(process.pid, tool=Path("private/calltrail").resolve()) as trace:
            ask(process, "a", public_folder)
        assert trace.counts("handle") == [1]
    with running(server(plain_cc)) as process:
        result = run(*become, "./calltrail", "record", "-p", process.pid)
        assert result.status > 0
        assert mentions(result.stderr, "permission", "sudo")
        assert ends_well(process)


@pytest.mark.parametrize("kind, cause", [
    ("debugged", "debugged.*detach"), ("gone", "no process"), ("zombie", "has ended"),
])
def test_a_refusal_names_the_cause_and_touches_nothing(plain_cc, calltrail, tmp_path, kind, cause):
    calltrail("record", "true").checked()
    program = server(plain_cc)
    with running(program) as process, contextlib.ExitStack() as others:
        if kind == "debugged":
            debugger = others.enter_context(Process(plain_cc(f"""
                #include "hazard.h"
                #include <sys/ptrace.h>
                int main(void)
                {{
                    CHECK(!ptrace(PTRACE_SEIZE, {process.pid}, 0, 0) && dprintf(1, "in"));
                    pause();
                }}
            """, name="debugger")))
            debugger.wait_for_output("in")
        if kind in ("gone", "zombie"):
            os.kill(process.pid, signal.SIGKILL)
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT * (kind == "zombie"))
        result = calltrail("record", "-p", process.pid)
        assert result.status > 0
        assert mentions(result.stderr, str(process.pid), cause)
        assert Recording(tmp_path / "calltrail.data").info()["exe image"].endswith("true")
        others.close()
        if kind == "debugged":
            assert "libmcount" not in Path(f"/proc/{process.pid}/maps").read_text()
            assert ends_well(process)


def test_a_process_that_is_still_being_loaded_can_be_attached_to(plain_cc, calltrail):
    os.mkfifo("slow.so")
    with Process(plain_cc(PAUSING), 1, env={"LD_PRELOAD": "./slow.so"}) as process:
        wait_until(lambda: state_of(process.pid) == "S", "the loader to wait")
        with calltrail.start("record", "-p", process.pid, "--duration", "10ms") as recorder:
            wait_until(lambda: os.path.exists("calltrail.data") or not is_running(recorder.pid),
                       "the recorder")
            open("slow.so", "w").close()
            assert "attached" in recorder.wait().checked().stderr
