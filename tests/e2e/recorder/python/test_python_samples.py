"""Samples of Python, and of runtimes that generate their code."""

import shutil
from pathlib import Path

import pytest

from support import kernel
from support.kernel import folded_samples, samples_in
from support.process import run
from support.runtimes.pythons import script

pytestmark = [pytest.mark.timing,
              pytest.mark.skipif(kernel.lacks_perf(), reason="perf_event_open is refused here")]

SPINNING = """
    #include "hazard.h"
    KEEP void spin(void)
    {
        for (clock_t end = clock() + 100000; clock() < end;)
            for (volatile int i = 0; i < 300000; i++);
    }
    KEEP void call(void (*back)(void)) { back(); NO_TAIL_CALL(); }
"""
MIXED = """
    import ctypes, os, sys, time
    library = ctypes.CDLL(sys.argv[1])
    def back(): library.spin()
    def native(): library.call(ctypes.CFUNCTYPE(None)(back))
    def pure():
        end = time.process_time() + 0.1
        while time.process_time() < end:
            for _ in range(20000): pass
    def main(): native(), pure()
    main()
    print(os.getpid())
"""


def test_python_and_native_frames_share_a_stack(python, plain_cc, calltrail):
    library = plain_cc.library(SPINNING, name="libspin.so")
    stacks = folded_samples(calltrail.record("--sample", python, script(MIXED), library))
    assert samples_in(stacks, r"<module>;main;native;(.*;)?call;(.*;)?back;(.*;)?spin") > 70
    assert samples_in(stacks, r"<module>;main;pure") > 70
    assert not samples_in(stacks, r"(pure|back);.*\b(main|_start|PyEval_EvalCode)\b")


def test_perf_trampolines_do_not_cut_the_stack(python, plain_cc, calltrail):
    if "True" not in run(python, "-X", "perf", "-c", "import os, sys; os.unlink(f'/tmp/perf-"
                         "{os.getpid()}.map'); print(sys.is_stack_trampoline_active())").stdout:
        pytest.skip("this Python has no -X perf")
    trace = calltrail.record("--sample", "-U", ".", python, "-X", "perf", script(MIXED),
                             plain_cc.library(SPINNING, name="libspin.so"))
    Path(f"/tmp/perf-{int(trace.result.stdout)}.map").unlink()
    assert samples_in(folded_samples(trace), r"Py_BytesMain;.*py::main.*py::back.*;spin") > 70


def test_node_is_told_which_flag_names_its_code(calltrail):
    busy = "let x = 0; for (let i = 0; i < 1e8; i++) x = (x + i) % 7"
    trace = calltrail.record("--sample", "-U", ".", "--no-libcall", "node", "-e", busy)
    assert "--perf-basic-prof" in trace.result.notices


@pytest.mark.skipif(not shutil.which("javac"), reason="no JDK is installed")
def test_a_map_that_is_written_at_exit_is_read(calltrail):
    script("""
        public class Busy {
            static long spin(long x) {
                for (int i = 0; i < 100000; i++) x = x * 31 % 1000003;
                return x;
            }
            public static void main(String[] words) {
                long x = 1;
                for (int i = 0; i < 1000; i++) x = spin(x);
                System.out.println(x > 0 ? ProcessHandle.current().pid() : 0);
            }
        }
    """, "Busy.java")
    run("javac", "Busy.java").checked()
    options = ("--sample", "-U", ".", "--no-libcall", "java", "-XX:+UnlockDiagnosticVMOptions")
    assert "DumpPerfMapAtExit" in calltrail.record(*options, "Busy").result.notices
    trace = calltrail.record(*options, "-XX:+DumpPerfMapAtExit", "Busy")
    Path(f"/tmp/perf-{int(trace.result.stdout)}.map").unlink()
    assert "Busy." in next(iter(trace.rows("--samples")))
    assert "no name" not in trace.result.notices
