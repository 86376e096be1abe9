#include "recorder/control/change.h"

#include <inttypes.h>

#include "utils/text.h"

enum {
	IS_GLOB = 1,
	HAS_TIME = 2,
	HAS_SWITCH = 4,
	SWITCHES_OFF = 8,
};

static void add_spec(struct bytes *out, char letter, const char *text)
{
	vec_push(out, (uint8_t)letter);
	bytes_add_string(out, text);
}

void change_encode(const struct change *change, struct bytes *out)
{
	const struct filter_options *filter = &change->filter;

	bytes_add_varint(out, (filter->style.syntax == PATTERN_GLOB ? IS_GLOB : 0) |
				      (filter->has_time_option ? HAS_TIME : 0) |
				      (filter->has_trace_option ? HAS_SWITCH : 0) |
				      (filter->starts_off ? SWITCHES_OFF : 0));
	bytes_add_varint(out, filter->depth);
	bytes_add_varint(out, filter->time_ns);
	bytes_add_varint(out, filter->size);
	vec_for_each(item, &filter->items)
		add_spec(out, item->option, item->text);
	vec_for_each(spec, &change->selection)
		add_spec(out, spec->letter, spec->value);
}

bool change_decode(struct cursor bytes, struct change *out)
{
	struct filter_options *filter = &out->filter;
	uint64_t flags = cursor_varint(&bytes);

	*out = (struct change){};
	filter->style.syntax = flags & IS_GLOB ? PATTERN_GLOB : PATTERN_REGEX;
	filter->has_time_option = flags & HAS_TIME;
	filter->has_trace_option = flags & HAS_SWITCH;
	filter->starts_off = flags & SWITCHES_OFF;
	filter->depth = (unsigned)cursor_varint(&bytes);
	filter->time_ns = cursor_varint(&bytes);
	filter->size = cursor_varint(&bytes);
	while (cursor_left(&bytes) && !bytes.failed) {
		char letter = (char)cursor_uint(&bytes, 1);
		const char *text = cursor_string(&bytes);

		if (letter == 'P' || letter == 'U')
			vec_push(&out->selection, { letter, text });
		else if (letter && strchr("FNCHLT", letter))
			vec_push(&filter->items, { letter, text });
		else
			return false;
	}
	return !bytes.failed;
}

void change_free(struct change *change)
{
	vec_free(&change->filter.items);
	vec_free(&change->selection);
}

char *change_describe(const struct change *change)
{
	const struct filter_options *filter = &change->filter;
	struct bytes text = {};

	vec_for_each(item, &filter->items)
		text_printf(&text, " -%c %s", item->option, item->text);
	vec_for_each(spec, &change->selection)
		text_printf(&text, " -%c %s", spec->letter, spec->value);
	if (filter->style.syntax == PATTERN_GLOB)
		text_add(&text, " --match=glob");
	if (filter->depth)
		text_printf(&text, " -D%u", filter->depth);
	if (filter->has_time_option)
		text_printf(&text, " -t%" PRIu64 "ns", filter->time_ns);
	if (filter->size)
		text_printf(&text, " -Z%" PRIu64, filter->size);
	if (filter->has_trace_option)
		text_printf(&text, " --trace=%s", filter->starts_off ? "off" : "on");
	return text_string(&text);
}
