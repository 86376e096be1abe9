/* go_signature: the parameters and results of a Go function, and their registers. */
#pragma once

#include "binary/dwarf/dwarf_types.h"
#include "binary/dwarf/signature.h"

/*
 * `entries` are the function's formal parameters, which include its results. A parameter whose
 * place is not certain gets none.
 */
void go_signature_read(struct dwarf_types *types, Dwarf_Die *function, uint64_t address,
		       Dwarf_Die *entries, size_t count, struct signature *out);
