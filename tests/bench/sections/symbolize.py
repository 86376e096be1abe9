"""naming 10,000 addresses of a C++ program, with their inlined calls"""

from typing import Iterator

from support.addresses import addresses_in_functions
from support.compiler import Compiler
from support.tracer import CALLTRAIL, WORKLOADS

from ..frame import Bench, Figure


def measure(bench: Bench) -> Iterator[Figure]:
    binary = Compiler(bench.folder)(WORKLOADS / "patterns.cpp", "-O2", "-g", name="patterns")
    addresses = addresses_in_functions(binary, 10000)
    ours, theirs = bench.seconds(
        [CALLTRAIL, "symbolize", "--demangle=no", "--elf", binary, *addresses],
        ["addr2line", "-fi", "-e", binary, *addresses])
    yield Figure("addr2line -fi", theirs * 1e3, "ms")
    yield Figure("calltrail symbolize", ours * 1e3, "ms")
    yield Figure("  calltrail / addr2line", ours / theirs, "x", at_most=1)
