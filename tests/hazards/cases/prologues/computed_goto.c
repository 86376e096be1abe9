// An interpreter's labels, whose addresses are kept in a table, start right at its entry.
// calls: leaf=10
#include "hazard.h"

u64 interpret(const char *code, u64 x);
X86(ASM(FUNC(interpret, "xchg %rax, %rsi; 1: inc %eax; 2: movzbl (%rdi), %ecx; inc %rdi;"
                        "lea labels(%rip), %rdx; jmp *(%rdx, %rcx, 8); 3: ret")
        ".pushsection .data.rel.ro, \"aw\"\nlabels: .quad 3b, 1b, 2b\n.popsection\n"));
ARM(ASM(FUNC(interpret, "mov x3, x1; 1: add x3, x3, 1; 2: ldrb w1, [x0], 1; adrp x2, labels;"
                        "add x2, x2, :lo12:labels; ldr x2, [x2, x1, lsl 3]; br x2; 3: mov x0, x3; ret")
        ".pushsection .data.rel.ro, \"aw\"\n.p2align 3\nlabels: .quad 3b, 1b, 2b\n.popsection\n"));

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%lu\n", leaf(interpret("\1\2\1\1\2", i)));
}
