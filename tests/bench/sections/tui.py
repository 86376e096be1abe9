"""the TUI on 100 million calls, as seen through tmux, whose own delay is included"""

import time
from typing import Iterator

from support.terminal import Terminal
from support.tracer import CALLTRAIL

from ..frame import Bench, Figure, peak_kilobytes

RUNS = [("sql", 300000), ("fib", 38)]
KEYS = "Enter Enter l Enter Enter l Enter Enter Down Up Home".split()


def slowest_key_ms(terminal: Terminal) -> float:
    """Each of these keys changes the selected row, or its fold mark."""
    def answer(key: str) -> float:
        before = terminal.selection()
        start = time.perf_counter()
        terminal.press(key)
        while terminal.selection() == before and time.perf_counter() < start + 5:
            pass
        return 1e3 * (time.perf_counter() - start)

    return max(answer(key) for key in KEYS)


def seconds_until(terminal: Terminal, keys: str, pattern: str) -> float:
    start = time.perf_counter()
    terminal.press(keys)
    terminal.wait_for(pattern)
    return time.perf_counter() - start


def browse(bench: Bench, name: str) -> Iterator[Figure]:
    start = time.perf_counter()
    with Terminal(CALLTRAIL, "tui", "-d", bench.recording().path, size=(120, 40)) as terminal:
        terminal.patience = 600
        calls = terminal.wait_for(r" ([\d,]+) calls$(.*\n)+.* main$")[1]
        first_screen = time.perf_counter() - start
        terminal.press("Home l")
        terminal.expect_selection("main$")
        busy = slowest_key_ms(terminal)
        was_busy = "q quit" not in terminal.glimpse()
        terminal.wait_for("q quit")
        yield Figure(f"{name}: calls", int(calls.replace(",", "")) / 1e6, "M", at_least=100)
        yield Figure("  first screen", first_screen, "s", at_most=0.3)
        yield Figure("  slowest key" + " while adding up" * was_busy, busy, "ms", at_most=50)
        yield Figure("  report and histograms ready", time.perf_counter() - start, "s")
        yield Figure("  timeline", seconds_until(terminal, "2", r"Timeline\](.*\n)+.*q quit"), "s")
        yield Figure("  graph", seconds_until(terminal, "3", "longest first"), "s")
        yield Figure("  search without a match",
                     seconds_until(terminal, "1 / absent Enter", "nothing matches"), "s")
        yield Figure("  filter -t 1ms", seconds_until(
            terminal, ": -t1ms Enter", r"-t1ms\n(.*\n)+.* main\n(.*\n)+.*q quit"), "s", at_most=2)
        yield Figure("  peak memory", dict(peak_kilobytes(terminal.pid))[terminal.pid] / 1e3, "MB",
                     at_most=256)


def measure(bench: Bench) -> Iterator[Figure]:
    for name, size in RUNS:
        bench.seconds(bench.record("-P", ".", bench.workload(name), size), rounds=1)
        yield from browse(bench, f"{name} {size}")
