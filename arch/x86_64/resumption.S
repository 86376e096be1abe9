/* resumption: see arch/resumption.h. A system call leaves nothing of the program's in rcx and r11. */
#include <cet.h>

#include "arch/resumption.h"

	.text
	.globl arch_resumption
	.hidden arch_resumption
	.type arch_resumption, @function
arch_resumption:
	.cfi_startproc
	/* The CFA is the word at RESUMPTION_TOP_AT, plus RESUMPTION_TOP_DEPTH. */
	.cfi_escape 0x0f, 7, 0x77, RESUMPTION_TOP_AT | 0x80, 0, 0x06, 0x08, RESUMPTION_TOP_DEPTH, 0x22
	.cfi_offset rip, 8 - RESUMPTION_TOP_DEPTH
	syscall
	test	%rax, %rax
	cmovz	RESUMPTION_ON_ZERO_AT(%rsp), %rax
	jz	2f
	js	1f
	and	RESUMPTION_KEEP_AT(%rsp), %rax
	add	RESUMPTION_ADD_AT(%rsp), %rax
	mov	RESUMPTION_TOP_AT(%rsp), %rcx
	mov	RESUMPTION_BACK_AT(%rsp), %r11
	sub	%r11, 8(%rcx)
	jmp	2f
1:	mov	RESUMPTION_ON_ERROR_AT(%rsp), %rcx
	test	%rcx, %rcx
	cmovnz	%rcx, %rax
2:	mov	0(%rsp), %rdi
	mov	8(%rsp), %rsi
	mov	16(%rsp), %rdx
	mov	24(%rsp), %r10
	mov	32(%rsp), %r8
	mov	40(%rsp), %r9
	mov	RESUMPTION_TOP_AT(%rsp), %rsp
	.cfi_def_cfa rsp, RESUMPTION_TOP_DEPTH
	popfq
	.cfi_adjust_cfa_offset -8
	ret	$RESUMPTION_TOP_DEPTH - 16
	.cfi_endproc
	.org	arch_resumption + RESUMPTION_ROOM, 0xcc
	.size arch_resumption, RESUMPTION_ROOM

	.section .note.GNU-stack, "", @progbits
