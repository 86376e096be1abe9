// A context switch that pops its own return address and resumes by an indirect jump.
// calls: hop=40 other=1 leaf=40
#include "hazard.h"

struct context {
	void *stack, *code, *registers[6];
};

void hop(struct context *from, struct context *to);
ASM(FUNC(hop,
	 "mov %rbx, 16(%rdi); mov %rbp, 24(%rdi); mov %r12, 32(%rdi);"
	 "mov %r13, 40(%rdi); mov %r14, 48(%rdi); mov %r15, 56(%rdi);"
	 "pop %rax;" CFA(-8) "mov %rax, 8(%rdi); mov %rsp, (%rdi);"
	 "mov 16(%rsi), %rbx; mov 24(%rsi), %rbp; mov 32(%rsi), %r12;"
	 "mov 40(%rsi), %r13; mov 48(%rsi), %r14; mov 56(%rsi), %r15;"
	 "mov (%rsi), %rsp; jmp *8(%rsi)"));

static _Alignas(16) char stack[65536];
static struct context first, second;
static u64 state;

KEEP void other(void)
{
	for (;;) {
		state = leaf(state) + 1;
		hop(&second, &first);
	}
}

int main(void)
{
	second = (struct context){ .stack = stack + sizeof stack - 8, .code = other };
	for (int i = 0; i < 20; i++) {
		hop(&first, &second);
		printf("%lu\n", state = leaf(state));
	}
}
