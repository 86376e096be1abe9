/* dwarf_types: reads DWARF's types, each once. They live as long as the reader and the DWARF. */
#pragma once

#include "binary/dwarf/debug_info.h"
#include "binary/dwarf/type.h"
#include "utils/map.h"
#include "utils/vec.h"

/* Zero is empty. */
struct dwarf_types {
	VEC(struct type *) all;
	struct map by_entry; /* the position in `all`, from 1 */
	unsigned nesting;
};

/* The type of a function's result, a parameter or a typedef. Never NULL. */
const struct type *dwarf_types_of(struct dwarf_types *types, Dwarf_Die *owner);

/* If that is a pointer or a reference to a struct with something to show, the struct. Else NULL. */
const struct type *dwarf_types_pointee_of(struct dwarf_types *types, Dwarf_Die *owner);

/* The type that an entry itself describes. */
const struct type *dwarf_types_read(struct dwarf_types *types, Dwarf_Die *entry);

/* A struct without a name. */
const struct type *dwarf_types_join(struct dwarf_types *types, const struct member *members,
				    size_t count);

void dwarf_types_free(struct dwarf_types *types);
