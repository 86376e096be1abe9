/*
 * protobuf: appends the fields of a protocol buffer, for the Perfetto and pprof exports.
 *
 * A message is written in one pass, straight into the output, with no schema and no allocation of
 * its own.
 */
#pragma once

#include "utils/text.h"

enum protobuf_type {
	PROTOBUF_VARINT,
	PROTOBUF_FIXED64,
	PROTOBUF_BLOB,
};

static inline void protobuf_number(struct bytes *out, unsigned field, uint64_t value)
{
	bytes_add_varint(out, field << 3 | PROTOBUF_VARINT);
	bytes_add_varint(out, value);
}

static inline void protobuf_double(struct bytes *out, unsigned field, double value)
{
	bytes_add_varint(out, field << 3 | PROTOBUF_FIXED64);
	bytes_add(out, &value, sizeof(value));
}

/* A message, or packed varints, follow. Returns the place for protobuf_end(). */
static inline size_t protobuf_begin(struct bytes *out, unsigned field)
{
	bytes_add_varint(out, field << 3 | PROTOBUF_BLOB);
	vec_push(out, 0);
	return out->count;
}

/* One byte was kept for the length, and most messages need no more. */
static inline void protobuf_end(struct bytes *out, size_t start)
{
	size_t size = out->count - start, extra = 0;

	for (size_t rest = size; rest >= 0x80; rest >>= 7)
		extra++;
	if (unlikely(extra)) {
		vec_resize(out, out->count + extra);
		memmove(out->items + start + extra, out->items + start, size);
	}
	for (size_t i = 0; i <= extra; i++, size >>= 7)
		out->items[start - 1 + i] = (uint8_t)(i < extra ? size | 0x80 : size);
}

/* Readers insist on UTF-8, so whatever is not is escaped. */
static inline void protobuf_text(struct bytes *out, unsigned field, const char *raw)
{
	size_t start = protobuf_begin(out, field);

	text_add_escaped(out, raw);
	protobuf_end(out, start);
}
