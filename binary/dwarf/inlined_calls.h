/* inlined_calls: which inlined call each address of one function belongs to. For binary/ only. */
#pragma once

#include "binary/dwarf/debug_info.h"
#include "binary/elf/ranges.h"

struct inlined_call {
	Dwarf_Die die;
	size_t caller; /* its position among the calls, from 1; 0 for the function itself */

	/* Read when first asked for, since many addresses share a call. */
	bool is_described;
	unsigned line, definition_line;
	const char *callee, *path, *definition_path;
};

struct inlined_calls {
	VEC(struct inlined_call) calls;
	struct ranges innermost; /* a value is a position */
};

struct inlined_calls *inlined_calls_read(Dwarf_Die *function);
void inlined_calls_free(struct inlined_calls *inlined);
