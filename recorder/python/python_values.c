#include "recorder/python/python_values.h"

#include "trace/value.h"
#include "utils/text.h"
#include "wire/python.h"

/* For two's complement of any size, by long division. */
static void add_large_int(struct bytes *text, struct cursor data)
{
	uint8_t bytes[PYTHON_LARGEST_INT];
	char digits[3 * PYTHON_LARGEST_INT];
	size_t size = MIN(cursor_left(&data), sizeof(bytes)), count = 0;
	bool is_negative = data.at[size - 1] & 0x80;
	unsigned carry = is_negative;

	for (size_t i = 0; i < size; i++, carry >>= 8)
		bytes[i] = (uint8_t)(carry += is_negative ? data.at[i] ^ 0xffU : data.at[i]);
	while (size) {
		unsigned rest = 0;

		for (size_t i = size; i--; rest %= 10) {
			rest = rest << 8 | bytes[i];
			bytes[i] = (uint8_t)(rest / 10);
		}
		digits[count++] = (char)('0' + rest);
		while (size && !bytes[size - 1])
			size--;
	}
	text_add(text, is_negative ? "-" : "");
	while (count)
		text_add_char(text, digits[--count]);
}

static void add_bytes(struct bytes *text, struct cursor data, bool is_cut)
{
	text_add(text, "b\"");
	for (const uint8_t *byte = data.at; byte < data.end; byte++) {
		if (*byte < 0x80)
			text_add_escaped_bytes(text, byte, 1);
		else
			text_printf(text, "\\x%02x", *byte);
	}
	text_add(text, is_cut ? "...\"" : "\"");
}

/* `text` holds the data of a literal. */
static struct value convert(struct python_value head, struct cursor data, char format,
			    struct bytes *text)
{
	switch (head.kind) {
	case PYTHON_NONE:
		text_add(text, "None");
		break;
	case PYTHON_FALSE:
		return (struct value){ VALUE_ENUM, .label = "False", .type_name = "bool" };
	case PYTHON_TRUE:
		return (struct value){ VALUE_ENUM, .bits = 1, .label = "True",
				       .type_name = "bool" };
	case PYTHON_INT:
		if (head.size <= sizeof(uint64_t))
			return (struct value){ format && strchr("xoc", format)
						       ? value_type_of_format(format)
						       : VALUE_SIGNED,
					       .bits = cursor_uint(&data, head.size) };
		add_large_int(text, data);
		break;
	case PYTHON_FLOAT:
		return (struct value){ VALUE_FLOAT, .data = data.at, .data_size = head.size };
	case PYTHON_STRING:
		return (struct value){ VALUE_STRING, .is_cut = head.is_cut, .data = data.at,
				       .data_size = head.size };
	case PYTHON_BYTES:
		add_bytes(text, data, head.is_cut);
		break;
	default:
		text_add_char(text, '<');
		bytes_add(text, data.at, head.size);
		text_add_char(text, '>');
	}
	return (struct value){ VALUE_LITERAL, .data = text->items, .data_size = text->count };
}

void python_values_decode(struct cursor written, const struct value_choice *choice,
			  struct bytes *payload)
{
	auto_vec struct bytes text = {};
	struct python_value head;

	while (cursor_copy(&written, &head, sizeof(head))) {
		struct cursor data = cursor_slice(&written, head.size);

		if (data.failed || head.number >= sizeof(choice->formats))
			return;
		text.count = 0;

		struct value value = convert(head, data, choice->formats[head.number], &text);

		value.argument = head.number;
		value.is_hidden = head.number && (choice->hidden >> (head.number - 1) & 1);
		value_append(payload, &value);
	}
}
