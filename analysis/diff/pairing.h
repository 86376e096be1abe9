/*
 * pairing: decides which function of one recording is which of another.
 *
 * Functions are paired by name. One without a symbol is named after its address, which means
 * nothing in another build, so such functions are first paired by their size and order.
 */
#pragma once

#include "trace/recording.h"

enum side {
	SIDE_BASE,
	SIDE_OTHER,
	SIDE_COUNT,
};

/*
 * Renames the functions without a symbol in modules that were rebuilt: partners get one name, and
 * the rest get names that match nothing. Returns a new notice of that, or NULL.
 */
char *pairing_rename_stripped(struct recording *base, struct recording *other);

/* Sort each side by the first. The second then orders one of each side, and is 0 for partners. */
int pairing_compare_within(const struct function *one, const struct function *other);
int pairing_compare_across(const struct function *base, const struct function *other);

/* A new array that gives each function of `from` its partner's namesake, or NO_FUNCTION. */
uint32_t *pairing_find_partners(const struct recording *from, const struct recording *to);
