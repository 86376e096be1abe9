/*
 * go_handlers: the traced path in Go's code. See arch/go_hooks.h.
 *
 * r14 is the goroutine, and r12 is where to go on. r13, r15 and the flags are free.
 */
#include <cet.h>

#include "arch/x86_64/runtime/frames.inc"
#include "arch/x86_64/runtime/layout.h"
#include "wire/event.h"

#define HOOK_PAGE -16(%r12)
#define HOOK_COUNTER -12(%r12)
#define HOOK_WORD -8(%r12)

#define SPILLED_RAX ENTRY_SPILLED_AT(%r13)
#define SPILLED_RDX ENTRY_SPILLED_AT + 8(%r13)
#define SPILLED_RCX ENTRY_SPILLED_AT + 16(%r13)

/* Points r13 at the thread's entry. With cgo, a runtime.m may pass from one thread to another. */
.macro find_entry
	test	%r14, %r14
	jz	arch_go_skip
	mov	GO_THREAD_AT(%r14), %r13
	mov	arch_go + GO_ENTRY_AT_AT(%rip), %r15
	mov	(%r13,%r15), %r13
	test	%r13, %r13
	jz	arch_go_enter_slowly
	mov	%fs:0, %r15
	cmp	%r15, (%r13)
	jne	arch_go_enter_slowly
	mov	arch_id_at(%rip), %r15
	mov	%fs:(%r15), %r15d
	cmp	%r15d, ENTRY_ID_WORD_AT(%r13)
	jne	arch_go_enter_slowly
.endm

.macro load_or_give_up place:vararg
	mov	\place, %r15
	test	%r15, %r15
	jz	arch_go_enter_slowly
.endm

.macro unspill
	mov	SPILLED_RAX, %rax
	mov	SPILLED_RDX, %rdx
	mov	SPILLED_RCX, %rcx
.endm

/* A signal's handler runs as goroutine 0, which never gets here, so the spilled words are safe. */
.macro write_event name, is_timed
function \name, 8
	find_entry
	mov	arch_go + GO_ID_AT_AT(%rip), %r15
	load_or_give_up (%r14,%r15)
	cmp	%r15, ENTRY_GOROUTINE_AT(%r13)
	jne	arch_go_enter_slowly
	load_or_give_up ENTRY_STATE_AT + STATE_CURSOR_AT(%r13)
	mov	%rax, SPILLED_RAX
	mov	%rdx, SPILLED_RDX
	mov	%rcx, SPILLED_RCX
	.if \is_timed
	rdtsc
	.endif
	mov	$EVENT_SIZE, %ecx
	xadd	%rcx, (%r15)
	test	$0xff00, %ecx
	jz	is_full
	.if \is_timed
	mov	%eax, (%rcx)
	mov	%edx, EVENT_TIME_HIGH_AT(%rcx)
	.endif
	mov	%esp, %eax
	sub	GO_STACK_END_AT(%r14), %eax
	mov	%rax, EVENT_SP_AT(%rcx)
	mov	HOOK_WORD, %eax
	mov	%eax, EVENT_WORD_AT(%rcx)
	add	$EVENT_SIZE, %rcx
	cmp	%rcx, (%r15)
	jne	is_late
	unspill
	jmp	*%r12
end_function \name
.endm

/* Goroutine 0 is on the system stack already, or on that for signals. */
.macro call_back callback_at
	mov	%rsp, %r15
	.cfi_def_cfa r15, 8
	mov	arch_go + GO_ID_AT_AT(%rip), %r13
	cmpq	$0, (%r14,%r13)
	je	1f
	mov	GO_THREAD_AT(%r14), %r13
	mov	GO_SYSTEM_GOROUTINE_AT(%r13), %r13
	mov	GO_SAVED_SP_AT(%r13), %rsp
1:	.cfi_undefined rip
	save_registers
	mov	%r15, 7 * 8(%rbx)
	mov	%rbx, %rdi
	call	*arch_go + \callback_at(%rip)
	restore_registers
	mov	%r15, %rsp
	jmp	*%r12
.endm

	.text

	write_event arch_go_write, 1
	write_event arch_go_write_untimed, 0

function arch_go_count, 8
	find_entry
	load_or_give_up ENTRY_STATE_AT + STATE_COUNTERS_AT(%r13)
	mov	HOOK_PAGE, %r13d
	load_or_give_up (%r15,%r13)
	mov	HOOK_COUNTER, %r13d
	incq	(%r15,%r13)
	jmp	*%r12
end_function arch_go_count

function arch_go_skip, 8
	jmp	*%r12
end_function arch_go_skip

/* Takes the reservation back, unless a signal's handler has found a new block. */
function is_full, 8
	lea	EVENT_SIZE(%rcx), %rax
	cmpxchg	%rcx, (%r15)
	unspill
	jmp	arch_go_enter_slowly
end_function is_full

function arch_go_enter_slowly, 8
	test	%r14, %r14
	jz	arch_go_skip
	call_back GO_ENTER_AT
end_function arch_go_enter_slowly

function is_late, 8
	lea	-EVENT_SIZE(%rcx), %r15
	unspill
	mov	%r15, SPILLED_RAX
	call_back GO_LATE_AT
end_function is_late

	.section .note.GNU-stack, "", @progbits
