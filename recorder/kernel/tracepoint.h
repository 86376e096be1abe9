/* tracepoint: the layout of a kernel event, from its format file, through libtraceevent. */
#pragma once

#include "utils/bytes.h"
#include "utils/cursor.h"

/* A field so named is shown as unknown, under the rest of its name. */
#define TRACEPOINT_UNKNOWN_PREFIX "unknown_"

struct tracepoint;

/* NULL if the text is no format. */
struct tracepoint *tracepoint_parse(const char *format);
void tracepoint_free(struct tracepoint *tracepoint);

uint32_t tracepoint_id(const struct tracepoint *tracepoint);

/* Whose data this is. */
static inline uint32_t tracepoint_id_in(struct cursor data)
{
	return (uint32_t)cursor_uint(&data, 2);
}

/* Appends the event's own fields as named values (trace/value.h). The data is not trusted. */
void tracepoint_decode(const struct tracepoint *tracepoint, struct cursor data,
		       struct bytes *payload);

struct tracepoint_field {
	uint32_t offset, size;
};

/* Where a number lies, common ones included. Its size is 0 if there is no such field. */
struct tracepoint_field tracepoint_find_field(const struct tracepoint *tracepoint,
					      const char *name);
uint64_t tracepoint_read_field(struct tracepoint_field field, struct cursor data);
