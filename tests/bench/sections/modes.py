"""what each mode of `record` adds to a call, in floors, as whole processes"""

import os
import shutil
from collections import Counter
from dataclasses import dataclass
from typing import Iterator

from ..frame import Bench, Command, Figure, Times
from ..shares import LARGE_SHARE, sampled_shares, traced_shares
from .calls import FLOOR_ROUNDS

ROUNDS = 3
BUDGET = 20
DEFAULT, BUDGETED = "default", f"--overhead {BUDGET}"
FILTERED = ("outside -F", "inside -N", "below -D")
COUNTED = ("--cull", "--count")


@dataclass(frozen=True)
class Workload:
    name: str
    size: int  # large enough that the start of `record` adds under 0.02 floors to a call
    brief_function: str  # makes almost none of the calls
    outer_function: str  # makes almost all of them
    is_deterministic: bool


# Lua seeds its string hashes from addresses and the time, so its counts differ between runs.
WORKLOADS = [Workload("sql", 300000, "sqlite3_open", "sqlite3_exec", is_deterministic=True),
             Workload("lua", 250000, "luaL_openlibs", "lua_pcallk", is_deterministic=False)]


@dataclass(frozen=True)
class Mode:
    name: str
    command: Command
    most_floors: float | None = None


def modes_of(bench: Bench, workload: Workload, program: Command) -> list[Mode]:
    def record(options: str = "") -> Command:
        return bench.record(*options.split(), *program)

    one_core: Command = ["taskset", "-c", min(os.sched_getaffinity(0))]
    return [
        Mode(DEFAULT, record(), 0.9),
        Mode("default, everything on one core", [*one_core, *record()], 1.25),
        Mode("--ring 16M, with its last snapshot", record("--ring 16M"), 1.15),
        Mode("-A of two integers, on every function", record("-A .@arg1,arg2"), 1.4),
        Mode("--clock=none", record("--clock=none"), 0.3),
        Mode("outside -F", record(f"-F {workload.brief_function}"), 0.1),
        Mode("inside -N", record(f"-N {workload.outer_function}"), 0.1),
        Mode("below -D", record("-D 2"), 0.1),
        Mode("-t 1ms", record("-t 1ms")),
        Mode("--trace=off", record("--trace=off")),
        Mode("--cull", record("--cull"), 0.1),
        Mode("--count", record("--count"), 0.08),
        Mode(BUDGETED, record(BUDGETED)),
    ]


def calls_by_function(bench: Bench) -> Counter[str]:
    calls: Counter[str] = Counter()
    for name, count in bench.recording().calls("--no-event").items():
        calls[name.removesuffix(" [culled]")] += count
    return calls


def run_in_turns(
    bench: Bench, commands: dict[str, Command]
) -> tuple[dict[str, Times], dict[str, Counter[str]]]:
    """Each command's best times, and the calls by function of those that are checked."""
    times: dict[str, list[Times]] = {name: [] for name in commands}
    counts = {}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            times[name].append(bench.times(command))
            if name in (DEFAULT, *FILTERED, *COUNTED) and name not in counts:
                counts[name] = calls_by_function(bench)
    return {name: Times.best(each) for name, each in times.items()}, counts


def check_counts(workload: Workload, counts: dict[str, Counter[str]]) -> Iterator[Figure]:
    expected = counts[DEFAULT]
    for name in FILTERED:
        yield Figure(f"  calls hidden {name}", 100 - 100 * counts[name].total() / expected.total(),
                     "%", at_least=99)
    if workload.is_deterministic:
        for name in COUNTED:
            wrong = (counts[name] - expected) + (expected - counts[name])
            yield Figure(f"  {name}: counts that differ from the default's", len(wrong), "",
                         at_most=0)


def cost_of_modes(bench: Bench, workload: Workload, program: Command) -> Iterator[Figure]:
    modes = modes_of(bench, workload, program)
    times, counts = run_in_turns(bench, {
        "floor": [bench.workload("floor"), FLOOR_ROUNDS], "untraced": program,
        **{mode.name: mode.command for mode in modes}})
    floor, untraced = times["floor"].wall / FLOOR_ROUNDS, times["untraced"]
    calls = counts[DEFAULT].total()

    yield Figure(f"{workload.name} {workload.size}: calls", calls / 1e6, "million")
    yield Figure("  untraced", untraced.wall * 1e3, "ms")
    yield Figure("  the floor, two rdtsc", floor * 1e9, "ns")
    for mode in modes:
        added = times[mode.name].wall - untraced.wall
        yield Figure(f"  {mode.name}", added / calls / floor, "floors", at_most=mode.most_floors)
    yield Figure("    CPU time that it adds, with the recorder's",
                 100 * (times[BUDGETED].cpu / untraced.cpu - 1), "%", at_most=BUDGET)
    yield from check_counts(workload, counts)


def error_of_culling(bench: Bench, program: Command) -> Iterator[Figure]:
    if not shutil.which("perf"):
        print("  the shares are not compared: perf is not installed")
        return
    bench.times(bench.record("--cull", *program))
    shares, culled = traced_shares(bench)
    errors = {name: abs(shares.get(name, 0) - share)
              for name, share in sampled_shares(bench, program).items()}
    for title, names in (("timed", errors.keys() - culled), ("culled", errors.keys() & culled)):
        if names:
            worst = max(names, key=errors.__getitem__)
            yield Figure(f"  --cull, {len(names)} {title} above {LARGE_SHARE}%: most off perf's",
                         errors[worst], "points", at_most=4)
            print(f"      that is {worst}")


def measure(bench: Bench) -> Iterator[Figure]:
    for workload in WORKLOADS:
        program = (bench.workload(workload.name), workload.size)
        yield from cost_of_modes(bench, workload, program)
        yield from error_of_culling(bench, program)
