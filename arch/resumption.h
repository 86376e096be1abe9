/*
 * resumption: code by which a thread finishes a system call that ptrace has cut short.
 *
 * It makes one call in place of the program's, works out the result from a record at the stack
 * pointer, restores the registers and goes on after the program's call. It needs no tracer, and
 * runs at any address. Assembly includes this file too.
 */
#pragma once

#define RESUMPTION_NUMBER_AT 48
#define RESUMPTION_KEEP_AT 56
#define RESUMPTION_ADD_AT 64
#define RESUMPTION_BACK_AT 72
#define RESUMPTION_ON_ZERO_AT 80
#define RESUMPTION_ON_ERROR_AT 88
#define RESUMPTION_TOP_AT 96

/* The struct resumption_top lies this far below the program's stack pointer. */
#define RESUMPTION_TOP_DEPTH 144

#define RESUMPTION_ROOM 112

#ifndef __ASSEMBLER__

#include "utils/base.h"

struct resumption {
	uint64_t arguments[6], number; /* the program's */

	/*
	 * A positive result becomes (result & keep) + add, and `back` is subtracted from the pc at
	 * which the thread goes on.
	 */
	uint64_t keep, add, back;
	int64_t on_zero;
	int64_t on_error; /* 0 passes the error on */
	uint64_t top;     /* the address of a struct resumption_top */
};

struct resumption_top {
	uint64_t flags, pc;
};

/* It begins with the system call's instruction. */
extern const uint8_t arch_resumption[RESUMPTION_ROOM] __attribute__((visibility("hidden")));

_Static_assert(offsetof(struct resumption, number) == RESUMPTION_NUMBER_AT &&
		       offsetof(struct resumption, keep) == RESUMPTION_KEEP_AT &&
		       offsetof(struct resumption, add) == RESUMPTION_ADD_AT &&
		       offsetof(struct resumption, back) == RESUMPTION_BACK_AT &&
		       offsetof(struct resumption, on_zero) == RESUMPTION_ON_ZERO_AT &&
		       offsetof(struct resumption, on_error) == RESUMPTION_ON_ERROR_AT &&
		       offsetof(struct resumption, top) == RESUMPTION_TOP_AT,
	       "the assembly's view of the record");

#endif
