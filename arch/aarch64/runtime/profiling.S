/*
 * profiling: what a program built with -pg calls. Its functions are patched like any others, so
 * these do nothing, and it neither starts a profiling timer nor writes gmon.out.
 */
#include "arch/aarch64/runtime/common.h"

	.text
	.p2align 2
	.irp name, mcount, _mcount, __monstartup, monstartup, _mcleanup
	.globl \name
	.type \name, %function
	.size \name, .Lend - \name
\name:
	.endr
	.cfi_startproc
	BTI_C
	ret
	.cfi_endproc
.Lend:

	PROTECTION_NOTES
