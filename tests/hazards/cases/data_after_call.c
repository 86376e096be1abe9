// A function takes its argument from the bytes after the call, and returns past them.
// calls: inline_constant=10 caller=10 leaf=10
// nests: main>caller main>leaf
#include "hazard.h"

u64 caller(u64);
ASM(FUNC(inline_constant, "mov (%rsp), %rdx; mov (%rdx), %eax; addq $4, (%rsp); ret")
    FUNC(caller, "imul $1001, %rdi, %rdi; call inline_constant; .long 0x90909090; add %rdi, %rax; ret"));

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%lu\n", leaf(caller(i)));
}
