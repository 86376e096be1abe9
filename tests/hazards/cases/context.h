// A hand-written context switch, as coroutine libraries have.
#pragma once
#include "hazard.h"

// Saves the callee-saved registers and the stack pointer in *from, and resumes `to`.
UNMANGLED void switch_stack(void **from, void *to);
X86(ASM(FUNC(switch_stack,
	 "push %rbp;" CFA(8) "push %rbx;" CFA(8) "push %r12;" CFA(8)
	 "push %r13;" CFA(8) "push %r14;" CFA(8) "push %r15;" CFA(8)
	 "mov %rsp, (%rdi); mov %rsi, %rsp;"
	 "pop %r15;" CFA(-8) "pop %r14;" CFA(-8) "pop %r13;" CFA(-8)
	 "pop %r12;" CFA(-8) "pop %rbx;" CFA(-8) "pop %rbp;" CFA(-8) "ret")));
ARM(ASM(FUNC(switch_stack,
             ".irp r, x19, x21, x23, x25, x27; str \\r, [sp, -16]!;" CFA(16) ".endr;"
             "str x20, [sp, 8]; str x22, [sp, 24]; str x24, [sp, 40]; str x26, [sp, 56]; str x28, [sp, 72];"
             ENTER "mov x2, sp; str x2, [x0]; mov sp, x1;"
             "ldp x29, x30, [sp], 16;" CFA(-16) ".cfi_restore 29; .cfi_restore 30;"
             "ldr x20, [sp, 8]; ldr x22, [sp, 24]; ldr x24, [sp, 40]; ldr x26, [sp, 56]; ldr x28, [sp, 72];"
             ".irp r, x27, x25, x23, x21, x19; ldr \\r, [sp], 16;" CFA(-16) ".endr; ret")));

// A context that starts in `body`, which is entered by a `ret` and must not return.
static inline void *new_context(void *stack, size_t size, void (*body)(void))
{
	void **top = (void **)(((u64)stack + size) & -16UL);
	void **saved = (void **)memset(top - 12, 0, 12 * sizeof *top) X86(+ 4);
	saved[X86(6) ARM(1)] = (void *)body;
	return saved;
}
