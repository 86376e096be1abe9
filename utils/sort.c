#include "utils/sort.h"

#include <string.h>

#include "utils/memory.h"

enum {
	DIGIT_BITS = 9,
	DIGIT_VALUES = 1 << DIGIT_BITS,
};

static uint64_t key_of(const uint8_t *item)
{
	uint64_t key;

	memcpy(&key, item, sizeof(key));
	return key;
}

static void sort_by_digit(const uint8_t *from, uint8_t *to, size_t size, size_t item_size,
			  unsigned shift)
{
	size_t places[DIGIT_VALUES] = {};
	size_t place = 0;

	for (size_t at = 0; at < size; at += item_size)
		places[(key_of(from + at) >> shift) % DIGIT_VALUES] += item_size;
	for (size_t digit = 0; digit < DIGIT_VALUES; digit++) {
		size_t taken = places[digit];

		places[digit] = place;
		place += taken;
	}
	for (size_t at = 0; at < size; at += item_size) {
		size_t *next = &places[(key_of(from + at) >> shift) % DIGIT_VALUES];

		memcpy(to + *next, from + at, item_size);
		*next += item_size;
	}
}

void sort_by_leading_key(void *items, size_t count, size_t item_size)
{
	size_t size = count * item_size;
	uint8_t *from = items;
	uint64_t varying_bits = 0;
	bool sorted = true;

	for (size_t at = item_size; at < size; at += item_size) {
		uint64_t before = key_of(from + at - item_size), key = key_of(from + at);

		varying_bits |= before ^ key;
		sorted &= before <= key;
	}
	if (sorted)
		return;

	auto_free uint8_t *spare = xmalloc(size);
	uint8_t *to = spare;

	for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
		if (!((varying_bits >> shift) % DIGIT_VALUES))
			continue;
		sort_by_digit(from, to, size, item_size, shift);

		uint8_t *filled = to;

		to = from;
		from = filled;
	}
	if (from != items)
		memcpy(items, from, size);
}

size_t sort_count_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (key_of((const uint8_t *)items + middle * item_size) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
