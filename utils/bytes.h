/* bytes: builds a run of bytes in the encodings that utils/cursor.h reads. Zero is empty. */
#pragma once

#include "utils/vec.h"

struct bytes {
	uint8_t *items;
	size_t count, capacity;
};

static inline void bytes_add(struct bytes *bytes, const void *data, size_t size)
{
	vec_reserve(bytes, bytes->count + size);
	if (size)
		memcpy(bytes->items + bytes->count, data, size);
	bytes->count += size;
}

#define VARINT_ROOM 10

/* LEB128. It may change all of VARINT_ROOM bytes, and returns the end of those that count. */
static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	if (value >= 1 << 14 && value < 1ULL << 56) {
		unsigned last = (63 - (unsigned)__builtin_clzll(value)) / 7;

		/* Spreads groups of 7 bits over bytes, at once: an address would take 7 turns. */
		value = (value & 0x0fffffff) | (value & 0x00fffffff0000000) << 4;
		value = (value & 0x00003fff00003fff) | (value & 0x0fffc0000fffc000) << 2;
		value += value & 0x3f803f803f803f80;
		value |= 0x8080808080808080 >> (64 - 8 * last);
		memcpy(out, &value, sizeof(value));
		return out + last + 1;
	}
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out = (uint8_t)value;
	return out + 1;
}

static inline void bytes_add_varint(struct bytes *bytes, uint64_t value)
{
	vec_reserve(bytes, bytes->count + VARINT_ROOM);
	bytes->count = (size_t)(put_varint(bytes->items + bytes->count, value) - bytes->items);
}

/* A varint length, then the data. */
static inline void bytes_add_blob(struct bytes *bytes, const void *data, size_t size)
{
	bytes_add_varint(bytes, size);
	bytes_add(bytes, data, size);
}

/* The text and its NUL. NULL is stored as the empty text. */
static inline void bytes_add_string(struct bytes *bytes, const char *text)
{
	bytes_add(bytes, text ? text : "", text ? strlen(text) + 1 : 1);
}
