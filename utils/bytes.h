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

/* LEB128. */
static inline void bytes_add_varint(struct bytes *bytes, uint64_t value)
{
	vec_reserve(bytes, bytes->count + 10);
	for (; value >= 0x80; value >>= 7)
		bytes->items[bytes->count++] = (uint8_t)(value | 0x80);
	bytes->items[bytes->count++] = (uint8_t)value;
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
