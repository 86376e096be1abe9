/*
 * capture: the program that copies a function's arguments, or its result, into an event.
 *
 * The recorder compiles it, libmcount runs it, and only the recorder knows what the bytes mean. A
 * program is a header and then steps, without branches. Its output has a fixed part, in which each
 * step has a place of its own, and then the texts. A step finds the
 * pointer that it follows in the fixed part, where an earlier step put it.
 */
#pragma once

#include "utils/base.h"

#define CAPTURE_MAX_OUTPUT 60000

/* A whole program. It needs no alignment, and is empty if there is nothing to capture. */
struct capture_code {
	const uint8_t *bytes;
	size_t size;
};

struct capture_header {
	uint16_t fixed_size;
	uint16_t room; /* the most that the whole output can take */
};

/* Each fills `size` bytes at `to`. */
enum capture_operation {
	CAPTURE_GENERAL,  /* general register `from`, plus `value` */
	CAPTURE_VECTOR,   /* vector register `from`, from its byte `value` on */
	CAPTURE_CONSTANT, /* `value` */
	CAPTURE_ADDRESS,  /* `value` plus the bias of the function's module */
	CAPTURE_CPU,      /* the number of the CPU that runs the thread */

	/* These can fail. They then fill in zeros, and always set the byte at `status`. */
	CAPTURE_EXTENDED, /* register `from` of the floating-point stack */
	CAPTURE_FRAME,    /* memory at general register `from`, plus `value` */
	CAPTURE_MEMORY,   /* memory at the pointer at `from`, plus `value` */
	CAPTURE_COUNTERS, /* capture_counters of enum capture_source `from` */

	/* These append up to `value` bytes of text, and fill in a capture_text. */
	CAPTURE_STRING, /* at the pointer at `from`, up to a NUL */
	CAPTURE_SLICE,  /* at the pointer at `from`, as long as the word at `length` says */
	CAPTURE_STACK,  /* from the stack pointer up, as far as it can be read */
};

struct __attribute__((packed)) capture_step {
	uint16_t operation;
	uint16_t to, size;
	uint16_t from;
	union {
		uint16_t status, length;
	};
	int64_t value;
};

enum capture_status {
	CAPTURE_FAILED,
	CAPTURE_WHOLE,
	CAPTURE_CUT,
};

struct __attribute__((packed)) capture_text {
	uint16_t start, size; /* in the output */
	uint8_t status;
};

enum capture_source {
	CAPTURE_STATM,       /* pages: mapped, resident, shared */
	CAPTURE_PAGE_FAULTS, /* major, minor */
	CAPTURE_CYCLES,      /* cycles, instructions */
	CAPTURE_CACHE,       /* references, misses */
	CAPTURE_BRANCHES,    /* branches, misses */
	CAPTURE_SOURCE_COUNT
};

struct capture_counters {
	uint64_t values[3];
};
