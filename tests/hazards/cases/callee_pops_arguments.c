// A function returns with `ret $16`, taking its stack arguments with it.
// calls: caller=10 pops_two=10 leaf=10
// nests: main>caller caller>pops_two main>leaf
// cpu: x86_64
#include "hazard.h"

u64 caller(u64);
ASM(FUNC(pops_two, "mov 8(%rsp), %rax; imul 16(%rsp), %rax; ret $16")
    FUNC(caller, "push $1001;" CFA(8) "push %rdi;" CFA(8) "call pops_two;" CFA(-16) "inc %rax; ret"));

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%lu\n", leaf(caller(i)));
}
