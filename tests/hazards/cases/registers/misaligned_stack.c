// Hand-written code calls with the stack and the direction flag as no compiler would leave them.
// It has no twin: aarch64 has no such flag, and faults at any use of a misaligned stack pointer.
// calls: caller=200000 callee=200000
// nests: main>caller caller>callee
// cpu: x86_64
#include "hazard.h"

u64 caller(u64);
ASM(FUNC(callee, "pushf;" CFA(8) "pop %rax;" CFA(-8) "and $0x400, %eax; add %rdi, %rax; ret")
    FUNC(caller, "sub $3, %rsp;" CFA(3) "std; call callee; cld; add $3, %rsp;" CFA(-3) "ret"));

int main(void)
{
	u64 x = 0;
	for (int i = 0; i < 200000; i++)
		x = caller(x);
	printf("%lu\n", x);
}
