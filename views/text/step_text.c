#include "views/text/step_text.h"

#include "trace/value.h"

void step_text_event(struct bytes *text, const struct recording *recording, uint32_t event,
		     const uint8_t *payload, size_t size)
{
	const struct event_type *type = recording_event(recording, event);
	struct cursor values = cursor_over(payload, size);
	struct value message;

	text_add_escaped(text, type->name);
	if (type->role == EVENT_EXTERNAL && value_next(&values, &message)) {
		text_add(text, ": ");
		text_add_escaped_bytes(text, message.data, message.data_size);
		return;
	}

	size_t bare_end = text->count;

	text_add(text, " (");
	if (payload_format(text, payload, size, " "))
		text_add_char(text, ')');
	else
		text->count = bare_end;
}

void step_text_name(struct bytes *text, const struct function *function, bool with_library)
{
	text_add(text, function_safe_title(function));
	if (with_library && function_library(function)) {
		text_add_char(text, '@');
		text_add_escaped(text, function_library(function));
	}
	text_add(text, function_mark(function));
}

void step_text_source(struct bytes *text, const struct function *function)
{
	text_add_escaped(text, function_source(function)->short_path);
	text_add_char(text, ':');
	text_add_decimal(text, function_source(function)->line, 0);
}

const char *step_text_cause(enum frame_cause cause)
{
	static const char *const names[] = {
		[FRAME_RESUMED] = "resumed",     [FRAME_INHERITED] = "inherited",
		[FRAME_UNWOUND] = "unwound",     [FRAME_SUSPENDED] = "suspended",
		[FRAME_ESTIMATED] = "estimated", [FRAME_ATTACHED] = "in progress",
	};

	return names[cause];
}
