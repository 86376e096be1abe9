"""Seeded random prototypes: each value is right, or `?` where the optimiser may drop it."""

import random
import re
from dataclasses import dataclass

import pytest

from support.compiler import Compiler
from support.values import calls_of

FUNCTIONS = 120
INTEGERS = {"signed char": 7, "short": 15, "int": 31, "long": 63}
FLOATS = ["float", "double", "double", "long double"]


@dataclass
class Value:
    type: str
    initialiser: str
    pattern: str  # of what is shown, with GAP wherever a `?` may stand instead


def shown(text):
    return f"(?:GAP|{re.escape(text)})"


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.structs, self.functions, self.calls, self.patterns = [], [], [], []

    def scalar(self):
        if self.random.random() < 0.4:
            number = self.random.randrange(-4000, 4000) / 4
            return Value(self.random.choice(FLOATS), str(number), shown(f"{number:.6f}"))
        name, bits = self.random.choice(list(INTEGERS.items()))
        number = self.random.randrange(1 - 2**bits, 2**bits)
        return Value(name, str(number), shown(str(number)))

    def member(self, name, depth):
        value, choice = self.scalar(), self.random.random()
        if choice < 0.1:
            number = self.random.randrange(-8, 8)
            return Value(f"int {name} : {self.random.randrange(4, 20)};", str(number),
                         shown(str(number)))
        if choice < 0.2:
            return Value(f"{value.type} {name}[2];", f"{{ {value.initialiser}, 0 }}",
                         rf"\{{{value.pattern}, (?:GAP|0|0\.0+)\}}")
        if choice < 0.35 and not depth:
            value = self.compound(depth + 1)
            value.pattern = value.type.split()[1] + r"\{\.\.\.\}"
        return Value(f"{value.type} {name};", value.initialiser, value.pattern)

    def compound(self, depth=0):
        members = [self.member(f"m{i}", depth) for i in range(self.random.choice([1, 2, 2, 3, 4]))]
        name = f"s{len(self.structs)}"
        kind = "union" if depth and self.random.random() < 0.3 else "struct"
        packed = "__attribute__((packed))" if self.random.random() < 0.1 else ""
        self.structs.append(f"{kind} {packed} {name} {{ {' '.join(m.type for m in members)} }};")
        given = members[:1] if kind == "union" else members
        patterns = ", ".join(f"m{i}={m.pattern}" for i, m in enumerate(members))
        return Value(f"{kind} {name}", f"{{ {', '.join(m.initialiser for m in given)} }}",
                     rf"(?:GAP|{name}\{{{patterns}\}})")

    def value(self):
        return self.compound() if self.random.random() < 0.4 else self.scalar()

    def add_function(self, name, may_skip):
        """With `may_skip`, some values are constant or unused, which tempts the optimiser."""
        def sometimes():
            return may_skip and self.random.random() < 0.25

        result, values = self.value(), [self.value() for _ in range(self.random.randrange(1, 11))]
        parameters = ", ".join(f"{value.type} p{i}" for i, value in enumerate(values))
        uses = " ".join(f"USE(p{i});" for i in range(len(values)) if not sometimes())
        self.functions.append(
            f"LINKAGE {result.type} {name}({parameters}) {{ escape(0); {uses} "
            f"{result.type} r = {result.initialiser}; escape(&r); return r; }}")
        locals_ = " ".join(
            f"{value.type} a{i} = {value.initialiser}; {'' if sometimes() else f'escape(&a{i});'}"
            for i, value in enumerate(values))
        call = f"{name}({', '.join(f'a{i}' for i in range(len(values)))})"
        self.calls.append(f"{{ {locals_} {call}; }}" if sometimes() else
                          f"{{ {locals_} USE({call}); }}")
        self.patterns.append(rf"{name}[.\w]*\({', '.join(v.pattern for v in values)}\)"
                             rf" = {result.pattern}")

    def source(self):
        return "\n".join([
            '#include "hazard.h"', "KEEP void escape(void *p) { NO_TAIL_CALL(); }",
            "#define USE(x) { __typeof__(x) copy = x; escape(&copy); }", *self.structs,
            *self.functions, "int main(void) {", *self.calls, "}"])


def trace_random_program(tmp_path, calltrail, how, linkage, seed, may_skip):
    program = Program(seed)
    for number in range(FUNCTIONS):
        program.add_function(f"f{number}", may_skip)
    compiler, level = how.split()
    built = Compiler(tmp_path)(
        program.source(), "-g", "-w", level, f"-DLINKAGE={linkage} __attribute__((noinline))",
        compiler=compiler)
    calls = calls_of(calltrail.record("-a", "-P", "^f[0-9]", "--no-libcall", built))
    assert len(calls) == FUNCTIONS
    return calls, program.patterns


def wrong(calls, patterns, gap):
    return [(call, pattern) for call, pattern in zip(calls, patterns)
            if not re.fullmatch(pattern.replace("GAP", gap), call)]


BUILDS = list(enumerate(["gcc -O0", "gcc -O2", "clang -O0", "clang -O2"]))


# Seed 12 has a packed union that makes the struct around it look packed too.
@pytest.mark.parametrize("seed, how", [*BUILDS, (12, "clang -O2")])
def test_the_convention_finds_every_value(tmp_path, calltrail, seed, how):
    calls, patterns = trace_random_program(tmp_path, calltrail, how, "KEEP", seed, False)
    assert wrong(calls, patterns, gap="(?!)") == []


@pytest.mark.parametrize("seed, how", BUILDS[1::2])
@pytest.mark.parametrize("linkage", ["static", "extern"])
def test_no_value_is_guessed_in_optimised_code(tmp_path, calltrail, seed, how, linkage):
    calls, patterns = trace_random_program(tmp_path, calltrail, how, linkage, seed, True)
    assert wrong(calls, patterns, gap=r"\?") == []
    text = "".join(calls)
    assert text.count("?") < len(re.findall(r"[(= ]-?\d", text))
