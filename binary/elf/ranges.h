/* ranges: what lies at each address, where a later range replaces only the part that it covers. */
#pragma once

#include "utils/vec.h"

struct range {
	uint64_t start, end;
	uint64_t origin; /* the owner's own, like `value`; the parts of a split range share both */
	uint64_t value;
};

/* Sorted, and never overlapping. Zero is empty. */
struct ranges {
	struct range *items;
	size_t count, capacity;
};

void ranges_put(struct ranges *ranges, struct range range);
void ranges_remove(struct ranges *ranges, uint64_t start, uint64_t end);

/* The range that covers `address`, or NULL. It is valid until the ranges change. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);
