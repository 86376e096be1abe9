/* store_fields: the fields of a catalog entry (store_format.h), and their encoding. */
#pragma once

#include "utils/bytes.h"
#include "utils/cursor.h"

struct store_field {
	bool is_text;
	uint64_t number;
	const char *text;
};

#define FIELD_NUMBER(value) ((struct store_field){ .number = (value) })
#define FIELD_TEXT(value) ((struct store_field){ .is_text = true, .text = (value) })

/* Two arguments: an array of the fields, and their count. */
#define FIELD_LIST(...)                                                                            \
	(struct store_field[]){ __VA_ARGS__ }, ARRAY_SIZE(((struct store_field[]){ __VA_ARGS__ }))

/* Replaces what `room` holds, and returns that. */
static inline struct cursor store_fields_encode(const struct store_field *fields, size_t count,
						struct bytes *room)
{
	room->count = 0;
	for (size_t i = 0; i < count; i++) {
		if (fields[i].is_text)
			bytes_add_string(room, fields[i].text);
		else
			bytes_add_varint(room, fields[i].number);
	}
	return cursor_over(room->items, room->count);
}
