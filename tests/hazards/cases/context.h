// A hand-written context switch, as coroutine libraries have.
#pragma once
#include "hazard.h"

// Saves the callee-saved registers and the stack pointer in *from, and resumes `to`.
UNMANGLED void switch_stack(void **from, void *to);
ASM(FUNC(switch_stack,
	 "push %rbp;" CFA(8) "push %rbx;" CFA(8) "push %r12;" CFA(8)
	 "push %r13;" CFA(8) "push %r14;" CFA(8) "push %r15;" CFA(8)
	 "mov %rsp, (%rdi); mov %rsi, %rsp;"
	 "pop %r15;" CFA(-8) "pop %r14;" CFA(-8) "pop %r13;" CFA(-8)
	 "pop %r12;" CFA(-8) "pop %rbx;" CFA(-8) "pop %rbp;" CFA(-8) "ret"));

// A context that starts in `body`, which is entered by a `ret` and must not return.
static inline void *new_context(void *stack, size_t size, void (*body)(void))
{
	void **top = (void **)(((u64)stack + size) & -16UL);
	*--top = NULL;
	*--top = (void *)body;
	return memset(top - 6, 0, 6 * sizeof *top);
}
