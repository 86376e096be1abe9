/*
 * cursor: the one way to read bytes that came from outside.
 *
 * A read past the end gives zero or the empty text and sets `failed`, which stays set, so a
 * parser reads a whole structure and checks once. Integers are little-endian and may be unaligned.
 */
#pragma once

#include <string.h>

#include "utils/base.h"

struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	const uint8_t *start = data ? data : (const void *)"";

	return (struct cursor){ .at = start, .end = start + (data ? size : 0) };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

/* The next `size` bytes, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	if (unlikely(size > cursor_left(cursor))) {
		cursor->at = cursor->end;
		cursor->failed = true;
		return NULL;
	}
	cursor->at += size;
	return start;
}

/* Copies the next `size` bytes, if there are that many. */
static inline bool cursor_copy(struct cursor *cursor, void *out, size_t size)
{
	const void *data = cursor_take(cursor, size);

	if (data)
		memcpy(out, data, size);
	return data != NULL;
}

/* An unsigned integer of 1 to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
	const void *data = cursor_take(cursor, size);
	uint64_t value = 0;

	if (data)
		memcpy(&value, data, size);
	return value;
}

static inline int64_t cursor_int(struct cursor *cursor, size_t size)
{
	unsigned unused_bits = 64 - 8 * (unsigned)size;

	return (int64_t)(cursor_uint(cursor, size) << unused_bits) >> unused_bits;
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 70; shift += 7) {
		uint64_t byte = cursor_uint(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift < 57)
			value |= ~0ULL << (shift + 7);
		return value;
	}
	cursor->failed = true;
	return 0;
}

static inline uint64_t cursor_varint(struct cursor *cursor)
{
	return cursor_leb128(cursor, false);
}

static inline int64_t cursor_signed_varint(struct cursor *cursor)
{
	return (int64_t)cursor_leb128(cursor, true);
}

/* The next `size` bytes as a cursor of their own. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
	struct cursor slice = cursor_over(cursor_take(cursor, size), size);

	slice.failed = cursor->failed;
	return slice;
}

/* A varint length, then that many bytes. */
static inline struct cursor cursor_blob(struct cursor *cursor)
{
	return cursor_slice(cursor, cursor_varint(cursor));
}

/* A text that ends in NUL, in place. */
static inline const char *cursor_string(struct cursor *cursor)
{
	const uint8_t *nul = memchr(cursor->at, 0, cursor_left(cursor));
	const char *text = cursor_take(cursor, nul ? (uint64_t)(nul - cursor->at) + 1 : UINT64_MAX);

	return text ? text : "";
}
