// A context switch that pops its own return address and resumes by an indirect jump.
// calls: hop=40 other=1 leaf=40
#include "hazard.h"

struct context {
	void *stack, *code, *registers[X86(6) ARM(19)];
};

void hop(struct context *from, struct context *to);
X86(ASM(FUNC(hop,
	 "mov %rbx, 16(%rdi); mov %rbp, 24(%rdi); mov %r12, 32(%rdi);"
	 "mov %r13, 40(%rdi); mov %r14, 48(%rdi); mov %r15, 56(%rdi);"
	 "pop %rax;" CFA(-8) "mov %rax, 8(%rdi); mov %rsp, (%rdi);"
	 "mov 16(%rsi), %rbx; mov 24(%rsi), %rbp; mov 32(%rsi), %r12;"
	 "mov 40(%rsi), %r13; mov 48(%rsi), %r14; mov 56(%rsi), %r15;"
	 "mov (%rsi), %rsp; jmp *8(%rsi)")));
ARM(ASM(FUNC(hop, "mov x2, sp; stp x2, x30, [x0], 16; ldp x2, x3, [x1], 16; mov sp, x2;"
                  ".irp r, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29;"
                  "str \\r, [x0], 8; ldr \\r, [x1], 8; .endr; mov x30, 0; br x3")));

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
	second = (struct context){ .stack = stack + sizeof stack X86(- 8), .code = other };
	for (int i = 0; i < 20; i++) {
		hop(&first, &second);
		printf("%lu\n", state = leaf(state));
	}
}
