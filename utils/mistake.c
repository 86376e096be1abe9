#include "utils/mistake.h"

#include "utils/text.h"

static int shown_width(const char *text, size_t length)
{
	auto_vec struct bytes shown = {};
	int width = 0;

	text_add_escaped_bytes(&shown, text, length);
	vec_for_each(byte, &shown)
		width += (*byte & 0xc0) != 0x80;
	return width;
}

struct error *error_at(const char *text, const char *at, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	auto_free char *message = xvasprintf(format, args);

	va_end(args);
	auto_free char *shown = text_escaped(text);

	return error_new("%s\n    %s\n    %*s^", message, shown,
			 shown_width(text, (size_t)(at - text)), "");
}
