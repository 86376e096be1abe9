"""Seeded random prologues leave the same registers, flags and memory, moved and unmoved."""

import random
import re

import pytest

from support.compiler import CPU
from support.prologues import aarch64, x86_64

FUNCTIONS, INPUTS = 500, 8
CODE = {"x86_64": x86_64, "aarch64": aarch64}[CPU]

HARNESS = r"""
    #include <stdio.h>
    typedef unsigned long u64;
    struct { u64 registers[15], flags, xmm0[2]; } state;
    _Alignas(16) u64 memory[8];
    u64 helper_calls, seed = 1;
    void (*subject)(void);
    extern void (*subjects[])(void), run_subject(void);

    static u64 next(void) { return (seed = seed * 6364136223846793005 + 1) ^ seed >> 29; }

    int main(void)
    {
        for (int i = 0; (subject = subjects[i / INPUTS]); i++) {
            u64 *words = (u64 *)&state;
            for (int j = 0; j < 18; j++)
                memory[j % 8] = next(), words[j] = next() % 4 ? next() : next() % 2;
            state.registers[14] = next() % 4;
            state.flags &= FLAGS;
            run_subject();
            printf("f%d", i / INPUTS);
            for (int j = 0; j < 26; j++)
                printf(" %lx", j < 18 ? words[j] : memory[j - 18]);
            puts("");
        }
        printf("%lu\n", helper_calls);
    }
"""


def function(name, body):
    return (f".globl {name}; .type {name}, @function; {name}: .cfi_startproc\n{body}\n"
            f".cfi_endproc; .size {name}, . - {name}\n")


def random_function(chance, name):
    body = CODE.random_body(chance, name)
    return chance.choice((".p2align 4\n", "")) + function(name, "\n".join(body))


def assembly(chance, names):
    return "".join([
        ".text\n", function("run_subject", "\n".join(CODE.RUNNER)), function("helper", CODE.HELPER),
        *(random_function(chance, name) for name in names),
        ".data; .p2align 3; pointer: .quad helper\n",
        f".globl subjects; subjects: .quad {', '.join(names)}, 0\n",
        '.section .note.GNU-stack, "", @progbits\n',
    ])


@pytest.mark.parametrize("seed", range(6))
def test_random_prologues(plain_cc, calltrail, tmp_path, seed):
    names = [f"f{number}" for number in range(FUNCTIONS)]
    (tmp_path / "subjects.s").write_text(assembly(random.Random(seed), names))
    # At a fixed address, since the registers may end up holding some.
    program = plain_cc(HARNESS, "subjects.s", f"-DINPUTS={INPUTS}", f"-DFLAGS={CODE.FLAGS}",
                       "-no-pie")
    trace = calltrail.record_unchanged(program, options="-P .")

    left_out = set(re.findall(r"^(f\d+):", calltrail("patches", program).checked().stdout, re.M))
    assert len(left_out) <= FUNCTIONS / 25
    calls = trace.calls()
    assert {name: calls[name] for name in names} == {
        name: 0 if name in left_out else INPUTS for name in names}
    assert calls["helper"] == int(trace.result.stdout.split()[-1])
