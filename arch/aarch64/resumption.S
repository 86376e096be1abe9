/*
 * resumption: see arch/resumption.h. No instruction here changes the flags. The return uses x17,
 * which any call may change and which libc's wrappers of system calls do not use.
 */
#include "arch/aarch64/runtime/common.h"
#include "arch/resumption.h"

#define RETURN_COLUMN 17

	.text
	.p2align 2
	.globl arch_resumption
	.hidden arch_resumption
	.type arch_resumption, %function
arch_resumption:
	.cfi_startproc
	/* The CFA is the word at RESUMPTION_TOP_AT, plus RESUMPTION_TOP_DEPTH. */
	.cfi_escape 0x0f, 7, 0x8f, RESUMPTION_TOP_AT | 0x80, 0, 0x06, 0x08, RESUMPTION_TOP_DEPTH, 0x22
	.cfi_return_column RETURN_COLUMN
	.cfi_offset RETURN_COLUMN, 8 - RESUMPTION_TOP_DEPTH
	svc	0
	ldr	x17, [sp, RESUMPTION_TOP_AT]
	cbnz	x0, 1f
	ldr	x0, [sp, RESUMPTION_ON_ZERO_AT]
	b	3f
1:	tbnz	x0, 63, 2f
	ldp	x1, x2, [sp, RESUMPTION_KEEP_AT]
	and	x0, x0, x1
	add	x0, x0, x2
	ldr	x1, [sp, RESUMPTION_BACK_AT]
	ldr	x2, [x17, 8]
	sub	x2, x2, x1
	str	x2, [x17, 8]
	b	3f
2:	ldr	x1, [sp, RESUMPTION_ON_ERROR_AT]
	cbz	x1, 3f
	mov	x0, x1
3:	ldp	x1, x2, [sp, 8]
	ldp	x3, x4, [sp, 24]
	ldp	x5, x8, [sp, 40]
	mov	sp, x17
	.cfi_def_cfa sp, RESUMPTION_TOP_DEPTH
	ldr	x17, [sp, 8]
	.cfi_same_value RETURN_COLUMN
	add	sp, sp, RESUMPTION_TOP_DEPTH
	.cfi_def_cfa_offset 0
	ret	x17
	.cfi_endproc
	.org	arch_resumption + RESUMPTION_ROOM
	.size arch_resumption, RESUMPTION_ROOM

	PROTECTION_NOTES
