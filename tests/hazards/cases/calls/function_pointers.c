// Indirect calls land on endbr64 or bti, which must stay in place; pointers keep their identity.
// calls: marked=100 unmarked=100 leaf=100
#include "hazard.h"

u64 marked(u64), unmarked(u64);
X86(ASM(FUNC(marked, "endbr64; imul $1001, %rdi, %rax; ret")
        FUNC(unmarked, "imul $1003, %rdi, %rax; ret")));
ARM(ASM(FUNC(marked, BTI "add x0, x0, x0, lsl 10; ret")
        FUNC(unmarked, "add x0, x0, x0, lsl 9; ret")));

static u64 (*volatile table[])(u64) = { marked, unmarked, leaf };

int main(void)
{
	u64 x = 1;
	for (int i = 0; i < 300; i++)
		x = table[i % 3](x);
	CHECK(table[0] == marked && table[2] == leaf);
	CHECK(memcmp((void *)table[0], X86("\xf3\x0f\x1e\xfa") ARM("\x5f\x24\x03\xd5"), 4) == 0);
	printf("%lu\n", x);
}
