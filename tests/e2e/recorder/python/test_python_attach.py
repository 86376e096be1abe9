"""record -p on a Python that is running already."""

import os
import signal

from support.attaching import attached, running
from support.process import wait_until
from support.runtimes.pythons import script

# It makes one step at each SIGUSR1.
WAITING = """
    import signal, sys, threading
    def step(): pass
    def rest():
        print("ready", flush=True)
        threading.Event().wait()
    def serve():
        for number in range(1, 100):
            signal.sigwait([signal.SIGUSR1])
            step()
            print("step", number, sys.getprofile(), flush=True)
    def main():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        threading.Thread(target=rest, daemon=True).start()
        serve()
    main()
"""


def step(process, number):
    os.kill(process.pid, signal.SIGUSR1)
    process.wait_for_output(f"step {number} None")


def test_it_starts_in_the_frames_in_progress_and_can_be_repeated(python):
    with running(python, script(WAITING)) as process:
        step(process, 1)
        for number in (2, 4):
            with attached(process.pid) as recording:
                step(process, number)
            step(process, number + 1)
            assert "__main__.<module>;main;serve;step" in recording.paths()
            assert recording.counts("step", "serve") == [1, 0]
            # That build cannot stop its threads, so a sleeping one is not seen.
            assert ("rest;threading.Event.wait" in recording.paths()) or "3.13t" in str(python)
        wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) == 2, "our thread's end")


def test_a_detach_leaves_no_hook(python):
    program = script("""
        import ctypes, signal, sys
        def is_hooked():
            if hasattr(sys, "monitoring"):
                return is_hooked.__code__._co_code_adaptive[0] > 230  # INSTRUMENTED_RESUME
            ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
            place = ctypes.pythonapi.PyThreadState_Get() + (64 if sys.version_info[1] > 10 else 56)
            return bool(ctypes.c_void_p.from_address(place).value)  # c_profilefunc
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        print("ready", flush=True)
        for number in 1, 2:
            signal.sigwait([signal.SIGUSR1])
            print(number, is_hooked(), flush=True)
    """)
    with running(python, program) as process:
        with attached(process.pid):
            os.kill(process.pid, signal.SIGUSR1)
            process.wait_for_output("1 ")
        os.kill(process.pid, signal.SIGUSR1)
        assert process.wait().stdout == "ready\n1 True\n2 False\n"
