// Constants lie right after a short function, where padding is usually found, and look like it.
// calls: read_table=10 leaf=10
#include "hazard.h"

u64 tiny(u64), read_table(u64);
X86(ASM(FUNC(tiny, "mov %edi, %eax; ret")
        "table: .byte 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0\n"
        FUNC(read_table, "lea table(%rip), %rax; movzbl (%rax, %rdi), %eax; ret")));
ARM(ASM(FUNC(tiny, "ret")
        "table: .long 0, 0, 0\n"
        FUNC(read_table, "adr x1, table; ldrb w0, [x1, x0]; ret")));

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%lu\n", leaf(read_table(tiny(i))));
}
