/* enums: the definitions that uftrace's data holds, as `enum NAME {A,B=5}`. Zero is empty. */
#pragma once

#include "binary/dwarf/type.h"
#include "utils/map.h"

struct enum_definition {
	char *name;
	VEC(struct enumerator) enumerators;
};

struct enums {
	VEC(struct enum_definition) all;
	struct map by_name; /* by a hash, from 1 */
};

/* `text` may hold several. A later definition hides an earlier one of the same name. */
void enums_add(struct enums *enums, const char *text);
void enums_free(struct enums *enums);

/* Appends the name of a value. False if it has none. */
bool enums_name_value(const struct enums *enums, const char *name, uint64_t bits,
		      struct bytes *text);
