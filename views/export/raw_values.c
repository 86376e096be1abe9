#include "views/export/raw_values.h"

#include <inttypes.h>

#include "utils/text.h"

#define BYTES_IN_ROW 16

static bool is_string(const struct value *value)
{
	return value->type == VALUE_STRING || value->type == VALUE_STD_STRING;
}

static size_t size_of(const struct value *value)
{
	if (is_string(value))
		return sizeof(uint16_t) + value->data_size;
	if (value->data || value->type == VALUE_RAW_STRUCT)
		return value->data_size;
	return value->size && value->size < sizeof(uint64_t) ? value->size : sizeof(uint64_t);
}

size_t raw_values_length(struct cursor values)
{
	struct value value;
	size_t length = 0;

	while (value_next(&values, &value))
		length += value.is_hidden ? 0 : align_up(size_of(&value), sizeof(uint32_t));
	return length;
}

static void add_string(struct bytes *text, const struct value *value, bool keeps_newlines)
{
	const char *letters = value->data;

	text_add(text, value->type == VALUE_STRING ? "str: " : "std::string: ");
	for (size_t at = 0, start = 0; at <= value->data_size && letters; at++) {
		if (at < value->data_size && !(keeps_newlines && letters[at] == '\n'))
			continue;
		text_add_escaped_bytes(text, letters + start, at - start);
		text_add(text, at < value->data_size ? "\n" : "");
		start = at + 1;
	}
	text_add(text, value->is_cut ? "..." : "");
}

static void add_struct(struct bytes *text, const struct value *value)
{
	text_add(text, value->type_name ? "struct " : "struct");
	text_add_escaped(text, value->type_name ?: "");
	text_add_char(text, ':');
	for (size_t i = 0; i < value->data_size; i++)
		text_printf(text, "%s%02x %s", i % BYTES_IN_ROW ? "" : "\n\t",
			    ((const uint8_t *)value->data)[i], i % 8 == 7 ? " " : "");
}

static void add_bits(struct bytes *text, const struct value *value, char format)
{
	size_t size = size_of(value);

	text_printf(text, "%c%zu: 0x", format, size * 8);
	/* Of the x87 format, uftrace shows the significand only. */
	for (size_t i = size; i-- > 0;) {
		uint64_t byte =
			value->data ? ((const uint8_t *)value->data)[i] : value->bits >> i * 8;

		text_printf(text, "%02x", size == 10 && i >= 8 ? 0 : (uint8_t)byte);
	}
}

static void add_value(struct bytes *text, const struct value *value, bool is_result)
{
	static const char formats[VALUE_TYPE_COUNT] = {
		[VALUE_GUESSED] = 'd', [VALUE_SIGNED] = 'i', [VALUE_UNSIGNED] = 'u',
		[VALUE_HEX] = 'x',     [VALUE_OCTAL] = 'o',  [VALUE_CHAR] = 'c',
		[VALUE_FLOAT] = 'f',   [VALUE_ENUM] = 'e',
	};

	if (value->type == VALUE_POINTER && value->label) {
		text_printf(text, "p: %" PRIx64 " (", value->bits);
		value_format(text, value);
		text_add_char(text, ')');
	} else if (value->type == VALUE_POINTER) {
		text_printf(text, "p: %#" PRIx64, value->bits);
	} else if (value->type == VALUE_ENUM && !is_result) {
		text_add(text, "enum ");
		text_add_escaped(text, value->type_name ?: "");
		text_add(text, ": ");
		value_format(text, value);
		text_printf(text, " (%" PRId64 ")", value_signed(value));
	} else if (value->type == VALUE_RAW_STRUCT) {
		add_struct(text, value);
	} else if (formats[value->type]) {
		add_bits(text, value, formats[value->type]);
	} else {
		value_format(text, value);
	}
}

void raw_values_print(struct bytes *text, struct cursor values, bool is_result, bool keeps_newlines)
{
	struct value value;

	for (unsigned number = 0; value_next(&values, &value);) {
		if (value.is_hidden)
			continue;
		if (is_result)
			text_add(text, "  retval ");
		else
			text_printf(text, "  args[%u] ", number++);
		if (is_string(&value))
			add_string(text, &value, keeps_newlines);
		else
			add_value(text, &value, is_result);
		text_add_char(text, '\n');
	}
}
