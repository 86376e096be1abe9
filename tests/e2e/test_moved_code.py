"""Seeded random prologues leave the same registers, flags and memory, moved and unmoved."""

import random
import re

import pytest

FUNCTIONS, INPUTS = 500, 8
# %r8 counts the turns of loops, so nothing else may write it.
REGISTERS = "rax rbx rcx rdx rsi rdi rbp r9 r10 r11 r12 r13 r14 r15".split()
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()

PLAIN = [
    "nop", "nopl 0(%rax)", "stc", "cmc", "cltd", "xchg {r}, {s}", "mov {r}, {s}", "adc {r}, {s}",
    "cmp {r}, {s}", "inc {r}", "rcl {r}", "mov ${big}, {r}", "movabs ${big}{big}, {r}",
    "set{if} %al", "cmov{if} {r}, {s}", "lea {small}({r}), {s}", "movq %xmm0, {r}",
    "mov {r}, -8(%rsp); mov -8(%rsp), {s}", "push {r}; {grow}; pop {s}; {shrink}",
]
RELATIVE = [
    "lea {data}, {r}", "mov {data}, {r}", "mov {r}, {data}", "movzbl {data}, %eax",
    "addb ${small}, {data}", "movw ${small}, {data}", "xorl ${big}, {data}", "incq {data}",
    "cmpq ${small}, {data}", "testl ${big}, {data}", "imul ${big}, {data}, {r}",
    "lock xadd {r}, {data}", "btcq $5, {data}", "shld $3, {r}, {data}", "movups {data}, %xmm0",
    "movups %xmm0, {data}", "pshufd ${small}, memory(%rip), %xmm0", "pinsrb $3, {data}, %xmm0",
    "pushq {data}; {grow}; pop {r}; {shrink}",
]
BRANCHES = [
    "j{if} {ahead}", "{{disp32}} j{if} {ahead}", "jmp {ahead}", "{{disp32}} jmp {ahead}",
    "jrcxz {ahead}", "loop {ahead}", "loope {ahead}", "dec %r8; jg {back}",
    "dec %r8; {{disp32}} jg {back}", "call helper", "call *pointer(%rip)", "jmp helper",
    "jmp *pointer(%rip)", "j{if} helper", "ret", "rep ret",
]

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
            state.flags &= 0x8d5;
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
    count = chance.randint(1, 6)
    lines = ["endbr64"] * chance.randint(0, 1)
    for place in range(count):
        template = chance.choice(chance.choice((PLAIN, RELATIVE, BRANCHES)))
        lines.append(f".L{name}_{place}: " + template.format(**{
            "r": "%" + chance.choice(REGISTERS), "s": "%" + chance.choice(REGISTERS),
            "small": chance.randrange(128), "big": chance.randrange(10**8, 10**9),
            "if": chance.choice(CONDITIONS), "data": f"memory+{8 * chance.randrange(7)}(%rip)",
            "ahead": f".L{name}_{chance.randint(place + 1, count)}",
            "back": f".L{name}_{chance.randint(0, place)}",
            "grow": ".cfi_adjust_cfa_offset 8", "shrink": ".cfi_adjust_cfa_offset -8",
        }))
    alignment = chance.choice((".p2align 4\n", ""))
    return alignment + function(name, "\n".join([*lines, f".L{name}_{count}: ret"]))


def assembly(chance, names):
    """The functions, and run_subject, which calls one with `state` in all the registers."""
    places = [(f"%{name}", f"state+{8 * i}(%rip)") for i, name in enumerate([*REGISTERS, "r8"])]
    saved = "rbx rbp r12 r13 r14 r15".split()
    runner = [
        *(f"push %{name}; .cfi_adjust_cfa_offset 8" for name in saved),
        "pushq state+120(%rip); popf; movups state+128(%rip), %xmm0",
        *(f"mov {place}, {register}" for register, place in places),
        "call *subject(%rip)",
        *(f"mov {register}, {place}" for register, place in places),
        "pushf; popq state+120(%rip); movups %xmm0, state+128(%rip)",
        *(f"pop %{name}; .cfi_adjust_cfa_offset -8" for name in reversed(saved)),
        "ret",
    ]
    return "".join([
        ".text\n", function("run_subject", "\n".join(runner)),
        function("helper", "incq helper_calls(%rip); xor %rdx, %rax; ret"),
        *(random_function(chance, name) for name in names),
        f".data; .globl subjects; subjects: .quad {', '.join(names)}, 0\npointer: .quad helper\n",
        '.section .note.GNU-stack, "", @progbits\n',
    ])


@pytest.mark.parametrize("seed", range(6))
def test_random_prologues(plain_cc, calltrail, tmp_path, seed):
    names = [f"f{number}" for number in range(FUNCTIONS)]
    (tmp_path / "subjects.s").write_text(assembly(random.Random(seed), names))
    # At a fixed address, since the registers may end up holding some.
    program = plain_cc(HARNESS, "subjects.s", f"-DINPUTS={INPUTS}", "-no-pie")
    trace = calltrail.record_unchanged(program, options="-P .")

    left_out = set(re.findall(r"^(f\d+):", calltrail("patches", program).checked().stdout, re.M))
    assert len(left_out) <= FUNCTIONS / 25
    calls = trace.calls()
    assert {name: calls[name] for name in names} == {
        name: 0 if name in left_out else INPUTS for name in names}
    assert calls["helper"] == int(trace.result.stdout.split()[-1])
