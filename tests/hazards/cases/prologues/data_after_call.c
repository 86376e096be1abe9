// A function takes its argument from the bytes after the call, and returns past them.
// calls: inline_constant=10 caller=10 leaf=10
// nests: main>caller main>leaf
#include "hazard.h"

u64 caller(u64);
X86(ASM(FUNC(inline_constant, "mov (%rsp), %rdx; mov (%rdx), %eax; addq $4, (%rsp); ret")
        FUNC(caller, "imul $1001, %rdi, %rdi; call inline_constant; .long 0x90909090; add %rdi, %rax; ret")));
ARM(ASM(FUNC(inline_constant, "ldr w1, [x30], 4; ret")
        FUNC(caller, ENTER "bl inline_constant; .long 0x90909090; add x0, x0, x1" LEAVE)));

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%lu\n", leaf(caller(i)));
}
