"""usage: fib.py FILE [cProfile | viztracer]. Adds to FILE the best time of a call, in ns."""

import importlib
import sys
import time

CALLS_OF_FIB_24 = 150_049


def fib(number: int) -> int:
    return number if number < 2 else fib(number - 1) + fib(number - 2)


def nanoseconds_a_call() -> float:
    start = time.perf_counter()
    fib(24)
    return (time.perf_counter() - start) * 1e9 / CALLS_OF_FIB_24


if sys.argv[2:] == ["cProfile"]:
    importlib.import_module("cProfile").Profile().enable()
elif sys.argv[2:] == ["viztracer"]:
    tracer = importlib.import_module("viztracer").VizTracer(verbose=0)
    tracer.start()
with open(sys.argv[1], "a") as file:
    print(min(nanoseconds_a_call() for _ in range(10)), file=file)
