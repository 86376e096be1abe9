"""Random functions for x86-64."""

from random import Random

FLAGS = 0x8d5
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

HELPER = "incq helper_calls(%rip); xor %rdx, %rax; ret"
PLACES = [(f"%{name}", f"state+{8 * i}(%rip)") for i, name in enumerate([*REGISTERS, "r8"])]
SAVED = "rbx rbp r12 r13 r14 r15".split()
RUNNER = [
    *(f"push %{name}; .cfi_adjust_cfa_offset 8" for name in SAVED),
    "pushq state+120(%rip); popf; movups state+128(%rip), %xmm0",
    *(f"mov {place}, {register}" for register, place in PLACES),
    "call *subject(%rip)",
    *(f"mov {register}, {place}" for register, place in PLACES),
    "pushf; popq state+120(%rip); movups %xmm0, state+128(%rip)",
    *(f"pop %{name}; .cfi_adjust_cfa_offset -8" for name in reversed(SAVED)),
    "ret",
]


def random_body(chance: Random, name: str) -> list[str]:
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
    return [*lines, f".L{name}_{count}: ret"]
