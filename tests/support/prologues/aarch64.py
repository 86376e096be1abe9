"""Random functions for aarch64."""

from random import Random

FLAGS = 0xf0000000
# x9 counts the turns of loops, so nothing else may write it.
REGISTERS = [*range(9), 15, 16, 17, 18, 19]
CONDITIONS = "eq ne cs cc mi pl vs vc hi ls ge lt gt le".split()

PLAIN = [
    "nop", "mov x{r}, x{s}", "adcs x{r}, x{r}, x{s}", "cmp x{r}, x{s}", "add w{r}, w{s}, {small}",
    "movk x{r}, {small}, lsl 32", "cset x{r}, {if}", "ccmp x{r}, x{s}, 5, {if}", "fmov x{r}, d0",
    "ins v0.d[1], x{r}", "str x{r}, [sp, -16]!; {grow}; ldr x{s}, [sp], 16; {shrink}",
]
RELATIVE = [
    "adr x{r}, {data}", "adrp x{r}, {data}", "ldr x{r}, {data}", "ldr w{r}, {data}",
    "ldrsw x{r}, {data}", "ldr xzr, {data}", "ldr s0, {data}", "ldr d0, {data}", "ldr q0, {data}",
    "prfm pldl1keep, {data}", "adrp x{r}, {data}; str x{s}, [x{r}, :lo12:{data}]",
]
BRANCHES = [
    "b.{if} {ahead}", "b {ahead}", "cbz x{r}, {ahead}", "cbnz w{r}, {ahead}",
    "tbz x{r}, {bit}, {ahead}", "tbnz x{r}, {bit}, {ahead}", "subs x9, x9, 1; b.gt {back}",
    "sub x9, x9, 1; tbz x9, 63, {back}", "{enter}; bl helper; {leave}",
    "ldr x{r}, pointer; {enter}; blr x{r}; {leave}", "{check}; b helper",
    "ldr x16, pointer; {check}; br x16", "{check}; b.{if} helper; {sign}", "{check}; ret",
]
GROW, SHRINK = ".cfi_adjust_cfa_offset 16", ".cfi_adjust_cfa_offset -16"
ENTER = f"stp x29, x30, [sp, -16]!; {GROW}; .cfi_offset 29, -16; .cfi_offset 30, -8"
LEAVE = f"ldp x29, x30, [sp], 16; {SHRINK}; .cfi_restore 29; .cfi_restore 30"
# How a function starts, signs its return address and checks it: not at all, or with key A or B.
STARTS = [("", "", ""), ("hint 34", "", ""), ("hint 25", "hint 25", "hint 29"),
          ("hint 27", "hint 27", "hint 31")]

HELPER = ("adr x10, helper_calls; ldr x11, [x10]; add x11, x11, 1; str x11, [x10];"
          "eor x0, x0, x3; ret")
PLACES = [(f"x{number}", f"[x20, {8 * i}]") for i, number in enumerate([*REGISTERS, 9])]
RUNNER = [
    ENTER, f"stp x19, x20, [sp, -16]!; {GROW}; adr x20, state",
    "ldr x0, [x20, 120]; msr nzcv, x0; ldr q0, [x20, 128]",
    *(f"ldr {register}, {place}" for register, place in PLACES),
    "ldr x10, subject; blr x10",
    *(f"str {register}, {place}" for register, place in PLACES),
    "mrs x0, nzcv; str x0, [x20, 120]; str q0, [x20, 128]",
    f"ldp x19, x20, [sp], 16; {SHRINK}", LEAVE, "ret",
]


def random_body(chance: Random, name: str) -> list[str]:
    count = chance.randint(1, 6)
    start, sign, check = chance.choice(STARTS)
    lines = [start]
    for place in range(count):
        template = chance.choice(chance.choice((PLAIN, RELATIVE, BRANCHES)))
        lines.append(f".L{name}_{place}: " + template.format(**{
            "r": chance.choice(REGISTERS), "s": chance.choice(REGISTERS),
            "small": chance.randrange(128), "bit": chance.randrange(64),
            "if": chance.choice(CONDITIONS), "data": f"memory+{8 * chance.randrange(7)}",
            "ahead": f".L{name}_{chance.randint(place + 1, count)}",
            "back": f".L{name}_{chance.randint(0, place)}",
            "grow": GROW, "shrink": SHRINK, "enter": ENTER, "leave": LEAVE,
            "sign": sign, "check": check,
        }))
    return [*lines, f".L{name}_{count}: {check}; ret"]
