"""The cases that unwind, under each unwinder that a program may have loaded."""

import re
from pathlib import Path

import pytest

from support.attaching import attached, running
from support.compiler import CC, HAZARD_CASES
from support.pipe_server import SERVER, ask, ends_well
from support.process import Process, run, wait_until
from test_hazards import check_case, compile_case, directives, expected_calls, expected_status
from test_libcs import BUILDS

# Linked before libgcc_s, each takes over its functions. tcmalloc brings in the second.
UNWINDERS = {"libgcc": None, "libunwind": "libunwind.so.8", "LLVM": "libunwind.so.1"}
UNWINDING = HAZARD_CASES / "unwinding"
CASES = sorted(path.name for path in UNWINDING.iterdir()
               if not re.search("throw_static|longjmp|frame_pointer", path.name))

WAITING_MAIN = """
    #define LIBRARY
    #include "hazard.h"
    UNMANGLED int __real_main(int, char **);
    UNMANGLED int __wrap_main(int argc, char **argv)
    {
        close(creat("waiting", 0600));
        while (access("go", F_OK))
            usleep(1000);
        return __real_main(argc, argv);
    }
"""


def link_flags(unwinder):
    library = UNWINDERS[unwinder]
    flags = ["-Wl,--no-as-needed", f"-l:{library}"] if library else []
    if flags and run(CC, "-xc", "-", *flags, "-o", "probe", stdin="int main(void) {}").status:
        pytest.skip(f"this compiler has no {library} that fits its libc")
    return flags


def build_case(case, flags, folder, build="ubuntu"):
    says = directives(UNWINDING / case)
    says["link"] += flags
    program = compile_case(UNWINDING / case, says, build, folder)
    untraced = run(program)
    if untraced.shell_status != expected_status(says):
        pytest.skip("with this unwinder, the case fails untraced too")
    return program, says, untraced


@pytest.mark.parametrize("unwinder", ["libunwind", "LLVM"])
@pytest.mark.parametrize("case", CASES)
def test_at_launch(case, unwinder, calltrail, tmp_path):
    flags = link_flags(unwinder)
    usual = build_case(case, [], tmp_path)[2]
    program, _, untraced = build_case(case, flags, tmp_path)
    if untraced.stdout == usual.stdout:
        check_case(UNWINDING / case, "ubuntu", calltrail, tmp_path, link=flags)
    else:
        # glibc cancels a thread with libgcc, and the two together skip its clean-ups, untraced too.
        assert calltrail.record_unchanged(program, options="-P .").counts("main") == [1]


def check_attached(case, flags, tmp_path, build="ubuntu"):
    Path("waiting_main.c").write_text(WAITING_MAIN)
    Path("go").touch()
    program, says, untraced = build_case(
        case, [*flags, "waiting_main.c", "-Wl,--wrap=main"], tmp_path, build)
    Path("go").unlink()
    Path("waiting").unlink()
    with Process(program) as process:
        wait_until(Path("waiting").exists, "the program")
        with attached(process.pid, "-P", ".", *says["options"], until_exit=True) as trace:
            Path("go").touch()
        result = process.wait()
    assert (result.status, result.stdout) == (untraced.status, untraced.stdout)
    assert trace.counts("main") == [1]


@pytest.mark.parametrize("unwinder", UNWINDERS)
@pytest.mark.parametrize("case", CASES)
def test_in_an_attached_process(case, unwinder, tmp_path):
    check_attached(case, link_flags(unwinder), tmp_path)


def static_flags(unwinder, case):
    if unwinder == "libgcc":
        return []
    if case in ("asynchronous_cancel.c", "profiler_signal_unwinds.c"):
        pytest.skip("from a timer's signal, LLVM loses a varying number of stacks, untraced too")
    archives = sorted(Path("/usr/lib").glob("llvm-*/lib/libunwind.a"))
    if not archives:
        pytest.skip("LLVM's libunwind.a is not installed")
    return ["-Wl,--eh-frame-hdr,--whole-archive", archives[-1], "-Wl,--no-whole-archive"]


STATIC_CASES = [case for case in CASES if not directives(UNWINDING / case)["library"]
                and "loader" not in directives(UNWINDING / case)["needs"]]


@pytest.mark.slow
@pytest.mark.parametrize("symbols", [[], ["-s"]], ids=["named", "stripped"])
@pytest.mark.parametrize("case", STATIC_CASES)
def test_a_static_program_with_llvms_unwinder(case, symbols, calltrail, tmp_path):
    program, says, untraced = build_case(case, [*static_flags("LLVM", case), *symbols], tmp_path,
                                         BUILDS["static"])
    trace = calltrail.record_unchanged(program, status=untraced.shell_status)
    assert ("estimated" in trace.result.stderr) == bool(symbols)
    assert sum(trace.calls().values()) >= sum(expected_calls(says).values())


@pytest.mark.slow
@pytest.mark.parametrize("unwinder", ["libgcc", "LLVM"])
@pytest.mark.parametrize("case", STATIC_CASES)
def test_in_an_attached_static_process(case, unwinder, tmp_path):
    check_attached(case, static_flags(unwinder, case), tmp_path, BUILDS["static"])


OWN_BACKTRACE = r"""
    #include "hazard.h"
    int unw_backtrace(void **, int);
    KEEP void show(void)
    {
        void *frames[32];
        Dl_info place;
        for (int i = 0, count = unw_backtrace(frames, 32); i < count; i++) {
            CHECK(dladdr(frames[i], &place));
            printf("%s+%lx\n", basename(place.dli_fname), frames[i] - place.dli_fbase);
        }
    }
    KEEP void descend(int depth) { depth ? descend(depth - 1) : show(); NO_TAIL_CALL(); }
    KEEP void by_tail_call(int depth) { descend(depth); }
    KEEP void on_signal(int number) { by_tail_call(1); NO_TAIL_CALL(); }
    int main(void)
    {
        by_tail_call(3);
        by_tail_call(3);
        signal(SIGUSR1, on_signal);
        return raise(SIGUSR1);
    }
"""


def test_unw_backtrace_gives_the_frames_that_it_gives_untraced(cc, calltrail):
    program = cc(OWN_BACKTRACE, *link_flags("libunwind"))
    trace = calltrail.record("-P", ".", program)
    untraced, traced = (re.findall(r"(.*)\+(.*)", result.stdout)
                        for result in (run(program).checked(), trace.result))
    assert [module for module, _ in traced] == [module for module, _ in untraced]
    # The cached walk of some releases gives the byte before each address, unlike the plain walk.
    assert {int(ours[1], 16) - int(own[1], 16) for ours, own in zip(traced, untraced)} <= {0, 1}
    assert trace.result.stdout.count("prog+") > 15
    assert trace.counts("show", "descend") == [3, 10]


THROWS_ON_REQUEST = SERVER.replace("EXTRA", "if (request == 't') throw 1").replace("serve(fd);", """
    for (;;)
        try { enter(fd); break; } catch (int) { dprintf(1, "t"); }
""").replace("int main", "KEEP void enter(int fd) { serve(fd); NO_TAIL_CALL(); } int main")


@pytest.mark.parametrize("unwinder", UNWINDERS)
def test_an_exception_passes_frames_that_outlive_the_recording(plain_cc, unwinder):
    with running(plain_cc(THROWS_ON_REQUEST, *link_flags(unwinder), cxx=True)) as process:
        for selection in (".", "serve|handle", "."):
            with attached(process.pid, "-P", selection) as trace:
                ask(process, "t")
                ask(process, "a")
            assert trace.counts("handle") == [2]
            ask(process, "t")
        assert ends_well(process)
