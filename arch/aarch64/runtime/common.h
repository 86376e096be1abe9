/* common: what each of the assembly files needs. */
#pragma once

// clang-format off
#define BTI_C hint 34

/* The note that marks an object as fit for BTI and for signed return addresses. */
#define PROTECTION_NOTES \
	.section .note.gnu.property, "a"; .p2align 3; \
	.long 4, 16, 5; .asciz "GNU"; .long 0xc0000000, 4, 3, 0; \
	.section .note.GNU-stack, "", %progbits
// clang-format on
