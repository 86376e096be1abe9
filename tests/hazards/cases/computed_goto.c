// An interpreter's labels, whose addresses are kept in a table, start right at its entry.
// calls: leaf=10
#include "hazard.h"

u64 interpret(const char *code, u64 x);
ASM(FUNC(interpret, "xchg %rax, %rsi; 1: inc %eax; 2: movzbl (%rdi), %ecx; inc %rdi;"
                    "lea labels(%rip), %rdx; jmp *(%rdx, %rcx, 8); 3: ret")
    ".pushsection .data.rel.ro, \"aw\"\nlabels: .quad 3b, 1b, 2b\n.popsection\n");

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%lu\n", leaf(interpret("\1\2\1\1\2", i)));
}
