"""how the views' time and memory grow when a recording grows tenfold"""

from typing import Callable, Iterator, Sequence

from support.compiler import Compiler
from support.tracer import CALLTRAIL

from ..frame import Bench, Command, Figure

# Above 1 for noise, and for a job that no longer fits in a cache.
MOST_GROWTH = 1.5
VIEWS = ("report", "graph", "replay")


def wide_program(bench: Bench, count: int) -> Command:
    """A program that calls each of its many functions once."""
    source = bench.folder / "wide.s"
    with source.open("w") as text:
        for number in range(count):
            text.write(f".type f{number}, @function\nf{number}: .cfi_startproc\n" + "nop\n" * 8
                       + f"ret\n.cfi_endproc\n.size f{number}, .-f{number}\n")
        text.write(".data\n.globl table\ntable:\n")
        text.writelines(f".quad f{number}\n" for number in range(count))
        text.write('.quad 0\n.section .note.GNU-stack,"",@progbits\n')
    main = """
        extern void (*table[])(void);
        int main(void) { for (int i = 0; table[i]; i++) table[i](); }
    """
    return [Compiler(bench.folder)(main, source, name="wide")]


def growth(
    bench: Bench, name: str, program_of: Callable[[int], Command], sizes: Sequence[int],
    most_megabytes: dict[str, float],
) -> Iterator[Figure]:
    costs = []
    for size in sizes:
        bench.seconds(bench.record("-P", ".", *program_of(size)), rounds=1)
        calls = int(bench.recording().info()["number of calls"])
        commands: list[Command] = [
            [CALLTRAIL, view, "-d", bench.recording().path] for view in VIEWS]
        is_brief = calls < 1e7
        seconds = bench.seconds(*commands, rounds=3 if is_brief else 1)
        costs.append([each / calls for each in seconds])
    yield Figure(f"{name} {sizes[-1]}: calls", calls / 1e6, "million")
    for view, command, small, large in zip(VIEWS, commands, *costs):
        yield Figure(f"  {view}", large * calls, "s")
        yield Figure(f"    time a call / that at {sizes[0]}", large / small, "x",
                     at_most=MOST_GROWTH)
        yield Figure("    memory", bench.peak_megabytes(command), "MB",
                     at_most=most_megabytes.get(view))


def measure(bench: Bench) -> Iterator[Figure]:
    yield from growth(bench, "fib", lambda size: [bench.workload("fib"), size], (38, 43),
                      dict.fromkeys(VIEWS, 256))
    for shape, sizes in (("threads", (1000, 10000)), ("depth", (100000, 1000000))):
        yield from growth(bench, shape, lambda size: [bench.workload("shapes"), shape, size], sizes,
                          {})
    yield from growth(bench, "functions", lambda size: wide_program(bench, size), (100000, 1000000),
                      {"report": 200})
