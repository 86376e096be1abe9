// A function takes its stack arguments with it when it returns, as `ret $16` does.
// calls: caller=10 pops_two=10 leaf=10
// nests: main>caller caller>pops_two main>leaf
#include "hazard.h"

u64 caller(u64);
X86(ASM(FUNC(pops_two, "mov 8(%rsp), %rax; imul 16(%rsp), %rax; ret $16")
	FUNC(caller, "push $1001;" CFA(8) "push %rdi;" CFA(8) "call pops_two;" CFA(-16) "inc %rax; ret")));
ARM(ASM(FUNC(pops_two, "ldp x0, x1, [sp], 16;" CFA(-16) "mul x0, x0, x1; ret")
	FUNC(caller, ENTER "mov x1, 1001; stp x0, x1, [sp, -16]!;" CFA(16) "bl pops_two;" CFA(-16)
		     "add x0, x0, 1" LEAVE)));

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%lu\n", leaf(caller(i)));
}
