/*
 * handlers: the traced path. See arch/runtime.h.
 *
 * A stub or a slot arrives with one word pushed above the return address. The fast code keeps what
 * it borrows in the red zone, which is free at a function's entry and return, and which a signal
 * handler leaves alone. So rsp stands still, and one unwind rule holds throughout.
 */
#include <cet.h>

#include "arch/x86_64/runtime/layout.h"
#include "wire/event.h"

#define SAVED_RAX -8(%rsp)
#define SAVED_RCX -16(%rsp)
#define SAVED_RDX -24(%rsp)
#define SAVED_RSI -32(%rsp)
#define SAVED_RDI -40(%rsp)
#define SAVED_FLAGS -48(%rsp)
#define NEXT_AT -56
#define RED_ZONE 128

.macro function name, cfa=16
	.globl \name
	.hidden \name
	.type \name, @function
	.p2align 6
\name:
	.cfi_startproc
	.cfi_def_cfa_offset \cfa
.endm

.macro end_function name
	.cfi_endproc
	.size \name, . - \name
.endm

/* pushf and popf would cost as much as all the rest. */
.macro borrow
	mov	%rax, SAVED_RAX
	mov	%rcx, SAVED_RCX
	mov	%rdx, SAVED_RDX
	mov	%rsi, SAVED_RSI
	mov	%rdi, SAVED_RDI
	lahf
	seto	%al
	mov	%eax, SAVED_FLAGS
.endm

.macro give_back
	mov	SAVED_FLAGS, %eax
	add	$0x7f, %al			/* overflows if al is 1 */
	sahf
	mov	SAVED_RAX, %rax
	mov	SAVED_RCX, %rcx
	mov	SAVED_RDX, %rdx
	mov	SAVED_RSI, %rsi
	mov	SAVED_RDI, %rdi
.endm

/* Writes an event with the word in esi. The clock comes first, to keep the cell open briefly. */
.macro write_event slow, full, late
	mov	arch_cursor@gottpoff(%rip), %rdi
	mov	%fs:(%rdi), %rdi
	test	%rdi, %rdi
	jz	\slow
	cmpb	$0, arch_is_untimed(%rip)
	jne	1f
	rdtsc
1:	mov	$EVENT_SIZE, %ecx
	xadd	%rcx, (%rdi)
	test	$0xff00, %ecx
	jz	\full
	mov	%eax, (%rcx)
	mov	%edx, EVENT_TIME_HIGH_AT(%rcx)
	lea	8(%rsp), %rax
	mov	%rax, EVENT_SP_AT(%rcx)
	mov	%esi, EVENT_WORD_AT(%rcx)
	add	$EVENT_SIZE, %rcx
	cmp	%rcx, (%rdi)
	jne	\late
.endm

/* Takes back a reservation past a block's end, unless a signal handler has found a new block. */
.macro unreserve
	lea	EVENT_SIZE(%rcx), %rax
	cmpxchg	%rcx, (%rdi)
.endm

.macro call_report_late
	lea	-RED_ZONE(%rsp), %rsp
	.cfi_adjust_cfa_offset RED_ZONE
	call	report_late
	lea	RED_ZONE(%rsp), %rsp
	.cfi_adjust_cfa_offset -RED_ZONE
.endm

/* Builds a struct arch_registers at rbx, and aligns the stack for C. */
.macro save_registers
	pushfq
	.cfi_adjust_cfa_offset 8
	.irp register, r15, r14, r13, r12, r11, r10, r9, r8, rax, rbp, rdi, rsi, rbx, rcx, rdx, rax
	push	%\register
	.cfi_adjust_cfa_offset 8
	.endr
	.cfi_rel_offset rbx, 3 * 8
	mov	%rsp, %rbx
	.cfi_def_cfa_register rbx
	and	$-16, %rsp
	cld
.endm

#define REGISTERS_SIZE (17 * 8)

.macro restore_registers
	mov	%rbx, %rsp
	.cfi_def_cfa_register rsp
	.irp register, rax, rdx, rcx, rbx
	pop	%\register
	.cfi_adjust_cfa_offset -8
	.endr
	.cfi_restore rbx
	.irp register, rsi, rdi, rbp, r8, r8, r9, r10, r11, r12, r13, r14, r15
	pop	%\register
	.cfi_adjust_cfa_offset -8
	.endr
	popfq
	.cfi_adjust_cfa_offset -8
.endm

/* After save_registers: the first two arguments of a callback. */
.macro pass_registers
	lea	REGISTERS_SIZE + 8(%rbx), %rax
	mov	%rax, 7 * 8(%rbx)
	mov	%rbx, %rdi
.endm

	.text

function arch_enter
	endbr64
	borrow
	mov	8(%rsp), %rdx
	mov	(%rsp), %ecx
	lea	(%rdx,%rcx,8), %eax
	movzwl	%ax, %eax
	lea	arch_sites(%rip), %rdi
	mov	-BUCKETS_SIZE(%rdi,%rax,4), %eax
.Lcompare:
	add	%rax, %rdi
	cmp	%rdx, (%rdi)
	jne	.Lnext_site
	cmp	%ecx, SITE_SERIAL_AT(%rdi)
	jne	.Lnext_site
	mov	SITE_CALL_WORD_AT(%rdi), %esi
	lea	-SLOT_TO_SITE(%rdi), %rdx
	test	$EVENT_NO_SLOT, %esi
	cmovnz	SITE_TARGET_AT(%rdi), %rdx
	mov	%rdx, NEXT_AT(%rsp)
	write_event .Lenter_slow, .Lenter_full, .Lenter_late
.Lentered:
	give_back
	lea	8(%rsp), %rsp
	.cfi_adjust_cfa_offset -8
	jmp	*NEXT_AT - 8(%rsp)
	.cfi_adjust_cfa_offset 8
.Lnext_site:
	mov	SITE_LINK_AT(%rdi), %eax
	lea	arch_sites(%rip), %rdi
	and	$-SLOT_SIZE, %eax
	jnz	.Lcompare
	jmp	.Lenter_slow
.Lenter_late:
	call_report_late
	jmp	.Lentered
.Lenter_full:
	unreserve
.Lenter_slow:
	give_back
	jmp	arch_enter_slowly
end_function arch_enter

function arch_leave
	borrow
	mov	(%rsp), %esi
	test	$EVENT_HAS_PAYLOAD, %esi
	jnz	.Lleave_slow
	write_event .Lleave_slow, .Lleave_full, .Lleave_late
.Lleft:
	give_back
	lea	8(%rsp), %rsp
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_adjust_cfa_offset 8
.Lleave_late:
	call_report_late
	jmp	.Lleft
.Lleave_full:
	unreserve
.Lleave_slow:
	give_back
	save_registers
	pass_registers
	mov	REGISTERS_SIZE + 4(%rbx), %esi
	mov	REGISTERS_SIZE(%rbx), %edx
	call	*arch_callbacks + CALLBACK_LEAVE_AT(%rip)
	restore_registers
	lea	8(%rsp), %rsp
	.cfi_adjust_cfa_offset -8
	ret
end_function arch_leave

function arch_enter_slowly
	endbr64
	save_registers
	pass_registers
	mov	REGISTERS_SIZE(%rbx), %esi
	call	*arch_callbacks(%rip)
	mov	%rax, REGISTERS_SIZE(%rbx)
	restore_registers
	lea	8(%rsp), %rsp
	.cfi_adjust_cfa_offset -8
	jmp	*-8(%rsp)
end_function arch_enter_slowly

/* rcx is just past the event. */
function report_late, 8
	save_registers
	lea	-EVENT_SIZE(%rcx), %rdi
	call	*arch_callbacks + CALLBACK_LATE_AT(%rip)
	restore_registers
	ret
end_function report_late

/* Nothing here changes the flags. */
function arch_pass
	endbr64
	mov	%rax, SAVED_RAX
	mov	%rcx, SAVED_RCX
	movzwl	2(%rsp), %eax
	lea	arch_hook_pages(%rip), %rcx
	mov	(%rcx,%rax,8), %rcx
	movzwl	(%rsp), %eax
	lea	(,%rax,HOOK_SIZE / 8), %eax
	mov	HOOK_TARGET_AT(%rcx,%rax,8), %rax
	mov	%rax, (%rsp)
	mov	SAVED_RAX, %rax
	mov	SAVED_RCX, %rcx
	lea	8(%rsp), %rsp
	.cfi_adjust_cfa_offset -8
	jmp	*-8(%rsp)
end_function arch_pass

function arch_sample_stub, 8
	endbr64
	push	$0
	.cfi_adjust_cfa_offset 8
	jmp	arch_enter
end_function arch_sample_stub

function arch_sample_function, 8
	endbr64
	ret
end_function arch_sample_function

	.section .note.GNU-stack, "", @progbits
