/*
 * profiling: what a program built with -pg calls. Its functions are patched like any others, so
 * these do nothing, and it neither starts a profiling timer nor writes gmon.out.
 */
#include <cet.h>

	.text
	.irp name, mcount, _mcount, __fentry__, __monstartup, monstartup, _mcleanup
	.globl \name
	.type \name, @function
	.size \name, .Lend - \name
\name:
	.endr
	.cfi_startproc
	endbr64
	ret
	.cfi_endproc
.Lend:

	.section .note.GNU-stack, "", @progbits
