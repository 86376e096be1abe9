// Constants lie right after a short function, where padding is usually found, and look like it.
// calls: read_table=10 leaf=10
#include "hazard.h"

u64 tiny(u64), read_table(u64);
ASM(FUNC(tiny, "mov %edi, %eax; ret")
    "table: .byte 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0\n"
    FUNC(read_table, "lea table(%rip), %rax; movzbl (%rax, %rdi), %eax; ret"));

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%lu\n", leaf(read_table(tiny(i))));
}
