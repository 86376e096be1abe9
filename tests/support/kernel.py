"""What this kernel allows, and readers of what it adds to a recording."""

import functools
import os
import re
from collections import Counter
from pathlib import Path
from typing import Iterator

from .process import Word, run
from .tracer import CALLTRAIL, Recording

AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")

# A library to preload, in which perf_event_open fails where the expression REFUSED holds.
REFUSE_PERF = """
    #include "hazard.h"
    #include <linux/perf_event.h>
    #include <sys/syscall.h>
    #ifndef CAUSE
    #define CAUSE EACCES
    #endif
    long refusing(long, long, long, long, long, long, long) __asm__("syscall");
    long refusing(long number, long a, long b, long c, long d, long e, long f)
    {
        const struct perf_event_attr *attr = (const void *)a;
        __typeof__(refusing) *real = dlsym(RTLD_NEXT, "syscall");

        if (number == SYS_perf_event_open && (REFUSED))
            return errno = CAUSE, -1;
        return real(number, a, b, c, d, e, f);
    }
"""


@functools.cache
def paranoia() -> int:
    """kernel.perf_event_paranoid, as it applies to anyone but root."""
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


@functools.cache
def _refusal(*options: str) -> str:
    return run(CALLTRAIL, "record", "--nop", *options, "true").stderr


def lacks_perf() -> bool:
    return bool(re.search("perf_event|PERF_EVENTS", _refusal()))


def lacks_kernel_samples() -> bool:
    return bool(re.search("perf_event|PERF_EVENTS|kallsyms", _refusal("--sample")))


def lacks_tracefs() -> bool:
    return os.geteuid() != 0 or "sys_enter_write" not in read_tracefs("available_events")


def read_tracefs(*paths: str) -> str:
    """These files and directories, through a mount in a namespace of our own."""
    script = 'mount -t tracefs none /mnt; cd /mnt; for p; do cat "$p" 2>&- || ls "$p"; done'
    return run("unshare", "-m", "sh", "-ec", script, "-", *paths).stdout


def events_in_calls(recording: Recording, *options: Word) -> Iterator[tuple[str, str]]:
    """Each event that replay shows, with the path of the calls around it: (main;read, text).

    Where another thread splits a switch in two, its first half has the name of the whole.
    """
    stacks: dict[str, list[str]] = {}
    replay = recording.view("replay", "-f", "tid", *options)
    for thread, indent, text in re.findall(r"\[ *(\d+)\] \| ( *)(.*)", replay):
        stack = stacks.setdefault(thread, [])
        depth = len(indent) // 2
        stack[depth:] = "?" * (depth - len(stack))  # a child's inherited frames have no lines
        if text.startswith("/*"):
            yield ";".join(stack), text[3:-3].replace("linux:sched-out", "linux:schedule")
        elif not text.startswith("}"):
            stack.append(text.split("(")[0])


def folded_samples(recording: Recording, *options: Word) -> Counter[str]:
    lines = recording.view("dump", "--format=flame-graph", "--samples", *options).splitlines()
    return Counter({stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)})


def samples_in(stacks: Counter[str], pattern: str) -> int:
    return sum(count for stack, count in stacks.items() if re.search(pattern, stack))
