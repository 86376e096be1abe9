/* location: where DWARF says that a parameter is, at its function's first instruction. */
#pragma once

#include "arch/abi.h"
#include "binary/dwarf/debug_info.h"

enum location_kind {
	LOCATION_NONE,     /* the optimiser dropped it, or lost track of it */
	LOCATION_CONSTANT, /* it is the same in every call */
	LOCATION_VARYING,  /* `place` has what is known at the entry, which may be nothing */
	LOCATION_IN_FRAME, /* one slot for the whole function, which the prologue fills */
};

struct location {
	enum location_kind kind;
	struct place place; /* of a slot, only is_indirect */
	int base_register;  /* and `offset`: the slot, for abi_prologue_origin() */
	int64_t offset;
	struct place likely_place; /* of a slot whose place is not certain */
};

struct location location_at_entry(Dwarf_Die *function, Dwarf_Die *parameter, uint64_t entry,
				  uint64_t size);
