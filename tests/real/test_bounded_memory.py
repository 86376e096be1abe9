"""What a program abandons does not pile up in the recorder."""

import re
from pathlib import Path

import pytest

from support.process import wait_until
from support.tracer import Recording

pytestmark = pytest.mark.slow

# Every coroutine has a stack at an address of its own, and is dropped two calls deep.
ABANDONS = r"""
    #include "context.h"
    #include <sys/mman.h>
    enum { STACK = 16384, BATCH = 1000 };
    static void *scheduler, *dropped;
    KEEP void yield(void) { switch_stack(&dropped, scheduler); NO_TAIL_CALL(); }
    KEEP void coroutine(void) { yield(); abort(); }
    int main(int argc, char **argv)
    {
        for (long done = 0; done < atol(argv[1]); done += BATCH) {
            char *stacks = mmap(NULL, STACK * BATCH, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
            for (int i = 0; i < BATCH; i++)
                switch_stack(&scheduler, new_context(stacks + i * STACK, STACK, coroutine));
            mmap(stacks, STACK * BATCH, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        }
        puts("abandoned");
        fflush(stdout);
        while (access("go", F_OK))
            usleep(2000);
    }
"""


def test_abandoned_coroutines(plain_cc, calltrail, tmp_path):
    def recorders_peak(count):
        Path("go").unlink(missing_ok=True)
        with calltrail.start("record", plain_cc(ABANDONS), count) as recorder:
            wait_until(lambda: "abandoned" in recorder.stdout, "the coroutines", timeout=120)
            status = Path(f"/proc/{recorder.pid}/status").read_text()
            Path("go").touch()
            recorder.wait().checked()
        assert Recording(tmp_path / "calltrail.data").counts("coroutine", "yield") == [count] * 2
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1])

    assert recorders_peak(1_200_000) < 1.5 * recorders_peak(300_000)
