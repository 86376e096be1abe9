/* place: an instruction that a recording refers to: a frame of a crash, or a call that takes a
 * lock. */
#pragma once

#include "utils/vec.h"

#define NO_PLACE UINT32_MAX

struct place_line {
	char *name; /* mangled, of a function that was inlined; empty in the last line */
	char *path; /* or empty */
	uint32_t line;
};

struct code_place {
	char *symbol;            /* mangled, or empty */
	uint64_t address, start; /* the module's own, of the instruction and of its function */
	uint32_t module;
	VEC(struct place_line) lines; /* innermost first; none without debug information */
};

struct lock_name {
	char *symbol; /* mangled */
	uint64_t address, offset;
	uint32_t session;
};
