"""A call ends when it returns, and a thread that sleeps is not on a CPU."""

import json
import re

import pytest

from support.attaching import attached, running
from support.compiler import CPU
from support.pipe_server import ask, await_next_read, server
from support.process import run
from support.programs import SHAPE_LIBRARY
from support.tracer import CALLTRAIL, Recording

# The caller sleeps by a system call of its own, so that no other call marks the end.
THEN_SLEEPS = r"""
    #include "hazard.h"
    #include <sys/syscall.h>
    #include <ucontext.h>
    KEEP void caller(void)
    {
        jmp_buf place;
        ucontext_t context;
        CALL;
        syscall(SYS_nanosleep, &(struct timespec){ 0, 1000000 }, NULL);
    }
    int main(void) { caller(); }
"""
CALLS = {
    "_setjmp": ("if (setjmp(place)) abort()", "0"),
    "__sigsetjmp": ("if (sigsetjmp(place, 1)) abort()", "0"),
    "getcontext": ("getcontext(&context)", "0"),
    "vfork": ("if (!vfork()) _exit(0)", r"[1-9]\d+"),
    "dlopen": ('CHECK(dlopen("./libshape.so", RTLD_NOW))', "0x[0-9a-f]+"),
    "dlsym": ('CHECK(dlsym(RTLD_NEXT, "puts") == (void *)puts)', "0x[0-9a-f]+"),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_function_that_reads_its_return_address_has_a_true_end(cc, calltrail, name):
    if name.startswith("dl") and CPU != "x86_64":
        pytest.skip("here the return address is in a register, so the end is estimated")
    call, result = CALLS[name]
    cc.library(SHAPE_LIBRARY, name="libshape.so")
    program = cc(THEN_SLEEPS.replace("CALL;", f"{call};"), "-fPIE", "-pie")
    trace = calltrail.record_unchanged(program, options=f"-U syscall -R {name}@retval")
    replay = trace.view("replay", "--no-merge", "-F", name)
    assert re.search(rf"}} = {result}; /\* {name} \*/", replay)
    rows = trace.rows("--compensate=no")
    assert rows["caller"]["total_ns"] - rows[name]["total_ns"] >= 1_000_000
    assert rows[name]["calls"] == 1


def test_a_thread_that_sleeps_at_the_attach_is_off_the_cpu(plain_cc):
    with running(server(plain_cc)) as process:
        await_next_read(process)
        with attached(process.pid) as trace:
            await_next_read(process)
            ask(process, "a")
    if "sched" not in trace.view("dump"):
        pytest.skip("context switches cannot be recorded here")
    first_read = trace.view("replay", "--no-merge", "--no-sched-preempt").partition("handle")[0]
    assert "sched-out" in first_read


def test_switches_keep_their_length_in_a_time_namespace(plain_cc, tmp_path):
    program = plain_cc("#include <unistd.h>\nint main(void) { usleep(20000); }")
    for offset in (100_000, -1):
        inside = ["unshare", "--time", "--fork", f"--monotonic={offset}"]
        if run(*inside, "true").status != 0:
            pytest.skip("this system allows no time namespace")
        if "not recorded" in run(*inside, CALLTRAIL, "record", program).checked().stderr:
            pytest.skip("context switches cannot be recorded here")
        assert "main;usleep;linux:schedule" in Recording(tmp_path / "calltrail.data").paths()
        rows = Recording(tmp_path / "calltrail.data").rows()
        assert 10**6 < rows["linux:schedule"]["total_ns"] <= rows["main"]["total_ns"] < 10**11


@pytest.mark.parametrize("clock", ["mono", "realtime"])
def test_chromes_times_keep_their_nanoseconds_as_doubles(plain_cc, calltrail, clock):
    trace = calltrail.record(f"--clock={clock}", plain_cc("int main(void) { return 0; }"))
    events = json.loads(trace.view("dump", "--format=chrome"))["traceEvents"]
    begin, end = (event["ts"] for event in events if event["name"] == "main")
    assert round(1000 * (end - begin)) == trace.rows("--compensate=no")["main"]["total_ns"]
