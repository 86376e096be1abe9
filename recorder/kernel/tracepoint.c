#include "recorder/kernel/tracepoint.h"

#include <event-parse.h>

#include "trace/value.h"
#include "utils/text.h"

#define MOST_ELEMENTS 32

struct tracepoint {
	struct tep_handle *parser;
	struct tep_event *event;
};

struct tracepoint *tracepoint_parse(const char *format)
{
	/* How the kernel would print it is of no use, and often beyond the library. */
	const char *end = strstr(format, "print fmt:");
	auto_free char *layout =
		xasprintf("%.*sprint fmt: \"\"\n", (int)(end ? (size_t)(end - format) : 0), format);
	struct tracepoint *tracepoint = xcalloc(1, sizeof(*tracepoint));

#ifdef HAVE_TEP_SET_LOGLEVEL
	tep_set_loglevel(TEP_LOG_NONE);
#endif
	tracepoint->parser = tep_alloc();
	if (tracepoint->parser) {
		tep_set_long_size(tracepoint->parser, sizeof(long));
		if (!tep_parse_format(tracepoint->parser, &tracepoint->event, layout,
				      strlen(layout), "any"))
			return tracepoint;
	}
	tracepoint_free(tracepoint);
	return NULL;
}

void tracepoint_free(struct tracepoint *tracepoint)
{
	if (!tracepoint)
		return;
	tep_free(tracepoint->parser);
	free(tracepoint);
}

uint32_t tracepoint_id(const struct tracepoint *tracepoint)
{
	return (uint32_t)tracepoint->event->id;
}

static struct cursor bytes_at(struct cursor data, uint64_t offset, uint64_t size)
{
	cursor_take(&data, offset);
	return cursor_slice(&data, size);
}

static struct cursor bytes_of(const struct tep_format_field *field, struct cursor data)
{
	uint64_t offset = (uint32_t)field->offset, size = (uint32_t)field->size;

	if (!size) /* an array that takes the rest */
		size = cursor_left(&data) - MIN(offset, cursor_left(&data));

	struct cursor bytes = bytes_at(data, offset, size);
	bool is_relative =
		text_starts_with(field->type, "__rel_loc"); /* old versions have no flag */

	if ((!(field->flags & TEP_FIELD_IS_DYNAMIC) && !is_relative) || bytes.failed)
		return bytes;

	uint64_t start = cursor_uint(&bytes, 2);

	if (is_relative)
		start += offset + size;
	return bytes_at(data, start, cursor_uint(&bytes, 2));
}

static struct value read_number(const struct tep_format_field *field, struct cursor *bytes,
				size_t size)
{
	struct value value = { VALUE_UNSIGNED, size, .bits = cursor_uint(bytes, size) };

	if (field->flags & TEP_FIELD_IS_POINTER) {
		value.type = VALUE_HEX;
	} else if (!strcmp(field->type, "int") || !strcmp(field->type, "pid_t")) {
		/* A system call's arguments are all said to be unsigned words. */
		value.type = VALUE_SIGNED;
		value.size = MIN(size, sizeof(int));
	} else if (field->flags & TEP_FIELD_IS_SIGNED) {
		value.type = VALUE_SIGNED;
	}
	return value;
}

static struct value read_array(const struct tep_format_field *field, struct cursor bytes,
			       struct bytes *elements)
{
	size_t size = field->elementsize - 1 < sizeof(uint64_t) ? field->elementsize : 1;

	for (size_t i = 0; i < MOST_ELEMENTS && cursor_left(&bytes) >= size; i++) {
		struct value element = read_number(field, &bytes, size);

		value_append(elements, &element);
	}
	return (struct value){ VALUE_STRUCT, .is_cut = cursor_left(&bytes) > 0,
			       .data = elements->items, .data_size = elements->count };
}

static void add_field(const struct tep_format_field *field, struct cursor data,
		      struct bytes *payload)
{
	auto_vec struct bytes elements = {};
	struct cursor bytes = bytes_of(field, data);
	size_t size = cursor_left(&bytes);
	bool is_unknown = text_starts_with(field->name, TRACEPOINT_UNKNOWN_PREFIX);
	bool is_array = field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC);
	struct value value;

	if (bytes.failed || is_unknown)
		value = (struct value){ .type = VALUE_UNKNOWN };
	else if ((field->flags & TEP_FIELD_IS_STRING) && strstr(field->type, "char") &&
		 !strstr(field->type, "unsigned"))
		value = (struct value){ VALUE_STRING, .data = bytes.at,
					.data_size = strnlen((const char *)bytes.at, size) };
	else if (is_array || !size || size > sizeof(uint64_t))
		value = read_array(field, bytes, &elements);
	else
		value = read_number(field, &bytes, size);
	value.name = field->name + (is_unknown ? strlen(TRACEPOINT_UNKNOWN_PREFIX) : 0);
	value_append(payload, &value);
}

void tracepoint_decode(const struct tracepoint *tracepoint, struct cursor data,
		       struct bytes *payload)
{
	for (const struct tep_format_field *field = tracepoint->event->format.fields; field;
	     field = field->next)
		if (strcmp(field->name, "__probe_ip") != 0)
			add_field(field, data, payload);
}

struct tracepoint_field tracepoint_find_field(const struct tracepoint *tracepoint, const char *name)
{
	const struct tep_format_field *field = tep_find_any_field(tracepoint->event, name);

	if (!field || (size_t)field->size > sizeof(uint64_t))
		return (struct tracepoint_field){};
	return (struct tracepoint_field){ (uint32_t)field->offset, (uint32_t)field->size };
}

uint64_t tracepoint_read_field(struct tracepoint_field field, struct cursor data)
{
	cursor_take(&data, field.offset);
	return cursor_uint(&data, field.size);
}
