"""views, scripts and exports of `sql 50000` and of Lua, beside uftrace's of its own recording"""

from typing import Iterator

from support.process import Word
from support.tracer import CALLTRAIL, WORKLOADS

from ..frame import UFTRACE, Bench, Command, Figure, calls_in

VIEWS = [("report", 20), ("graph", 20), ("replay", 5), ("replay -t 1ms", 20)]


def view(bench: Bench, tool: Word, *words: Word) -> Command:
    return [tool, *words, "-d", bench.recording(tool).path]


def compare(bench: Bench, name: str, words: Command, target: float) -> Iterator[Figure]:
    ours, = bench.seconds(view(bench, CALLTRAIL, *words))
    theirs, = bench.seconds(view(bench, UFTRACE, *words), rounds=2)
    yield Figure(f"{name}: calltrail", ours, "s")
    yield Figure("  uftrace", theirs, "s")
    yield Figure("  uftrace / calltrail", theirs / ours, "x", at_least=target)


def record_with_both(bench: Bench, workload: str, size: int) -> None:
    program = ("-P", ".", bench.workload(workload), size)
    bench.seconds(bench.record(*program), bench.record(*program, tool=UFTRACE), rounds=1)


def measure_lua(bench: Bench) -> Iterator[Figure]:
    """Nearly every chunk of a recursive sort ends a long call, so -t can skip none of them."""
    record_with_both(bench, "lua", 50000)
    yield from compare(bench, "lua 50000, replay -t 1ms", ["replay", "-t", "1ms"], 20)


def measure(bench: Bench) -> Iterator[Figure]:
    record_with_both(bench, "sql", 50000)
    calls = calls_in(bench.recording())
    yield Figure("calls", calls / 1e6, "million")
    for words, target in VIEWS:
        yield from compare(bench, words, words.split(), target)
    yield from compare(bench, "count.lua", ["script", "-S", WORKLOADS / "count.lua"], 10)

    head, converted = bench.seconds(
        ["sh", "-c", '"$@" | head', "sh", *view(bench, CALLTRAIL, "replay")],
        [CALLTRAIL, "report", "-d", bench.recording(UFTRACE).path], rounds=3)
    yield Figure("replay | head", head, "s", at_most=0.1)
    yield Figure("report on uftrace's recording", converted, "s")

    export = bench.folder / "export"
    report, by_module, page = bench.seconds(
        view(bench, CALLTRAIL, "report"), view(bench, CALLTRAIL, "report", "--by", "module"),
        view(bench, CALLTRAIL, "dump", "--format=html", "-o", export), rounds=3)
    yield Figure("report --by module / report", by_module / report, "x")
    yield Figure("the HTML page / report", page / report, "x")
    yield Figure("  its size", export.stat().st_size / 1e6, "MB")

    dump = view(bench, CALLTRAIL, "dump", "--format=perfetto", "-o", export)
    yield Figure("perfetto: memory", bench.peak_megabytes(dump), "MB", at_most=256)
    yield Figure("  a call", export.stat().st_size / calls, "B", at_most=30)
    export.unlink()
    yield from measure_lua(bench)
