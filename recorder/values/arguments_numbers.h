/*
 * arguments_numbers: a short cut for a capture program whose values are all plain integers.
 *
 * It gives the same payload as recorder/values/arguments_values.h, fast enough for the fast path.
 */
#pragma once

#include "trace/value.h"

#define MOST_PLAIN_NUMBERS 8
#define PLAIN_NUMBERS_ROOM (MOST_PLAIN_NUMBERS * VALUE_NUMBER_ROOM)

struct plain_number {
	int16_t word_at; /* of the word that ends with it */
	uint8_t shift;
	struct value_head head;
};

struct plain_numbers {
	uint32_t count;       /* 0 if the program has other values, or events */
	uint32_t output_size; /* of the program */
	struct plain_number items[MOST_PLAIN_NUMBERS];
};

/* Reads up to 7 bytes before the output. Returns the end of the payload. */
static inline uint8_t *plain_numbers_put(const struct plain_numbers *numbers, const uint8_t *output,
					 uint8_t *out)
{
	const struct plain_number *end = numbers->items + numbers->count;

	for (const struct plain_number *number = numbers->items; number < end; number++) {
		uint64_t word;

		memcpy(&word, output + number->word_at, sizeof(word));
		out = value_put_number(out, &number->head, word >> number->shift);
	}
	return out;
}
