/*
 * alignment: pairs the items of two sequences of numbers, as diff pairs the lines of two files.
 *
 * It pairs first the numbers that occur once on each side, and then equal neighbours of those.
 */
#pragma once

#include "utils/vec.h"

#define NO_PARTNER SIZE_MAX

struct sequence {
	uint64_t *items;
	size_t count, capacity;
};

/*
 * Returns a new array: for each item of `base`, an index into `other` or NO_PARTNER.
 *
 * With `may_differ`, equal numbers may be chance, and unequal ones may be an item that changed. A
 * stretch that is equally long on both sides is then paired too, if the items around it are. But if
 * few numbers are equal and in order, nothing is paired.
 */
size_t *alignment_find(const struct sequence *base, const struct sequence *other, bool may_differ);
