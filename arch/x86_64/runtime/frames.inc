/* frames: the macros with which handlers begin, and call C. */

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
