#include "views/script/values.h"

#include "utils/text.h"

static void convert_to_text(const struct value *value, struct bytes *text)
{
	if (value->type == VALUE_STRING || value->type == VALUE_STD_STRING) {
		bytes_add(text, value->data, value->data_size);
		text_add(text, value->is_cut ? "..." : "");
	} else if (value->type == VALUE_CHAR) {
		text_add_char(text, (char)value->bits);
	} else if (value->type == VALUE_STRUCT || value->type == VALUE_RAW_STRUCT) {
		text_printf(text, "struct: %s{}", value->type_name ?: "");
	} else {
		value_format(text, value);
	}
}

static void convert(const struct value *value, struct script_value *out)
{
	bool is_narrow = value->size && value->size < sizeof(uint64_t);
	long double real = 0;

	switch (value->type) {
	case VALUE_GUESSED:
	case VALUE_ENUM:
	case VALUE_SIGNED:
	case VALUE_DIFFERENCE:
		out->kind =
			is_narrow || value->type == VALUE_SIGNED ? SCRIPT_SIGNED : SCRIPT_UNSIGNED;
		out->integer = (uint64_t)value_signed(value);
		break;
	case VALUE_FLOAT:
		out->kind = value_float(value, &real) ? SCRIPT_REAL : SCRIPT_TEXT;
		out->real = (double)real;
		break;
	case VALUE_STRUCT:
		/* One that was passed through a pointer is that pointer. */
		out->kind = value->bits ? SCRIPT_UNSIGNED : SCRIPT_TEXT;
		out->integer = value->bits;
		break;
	case VALUE_UNKNOWN:
	case VALUE_UNREADABLE:
	case VALUE_CHAR:
	case VALUE_STRING:
	case VALUE_STD_STRING:
	case VALUE_RAW_STRUCT:
	case VALUE_LITERAL:
		out->kind = SCRIPT_TEXT;
		break;
	default:
		out->kind = SCRIPT_UNSIGNED;
		out->integer = value_unsigned(value);
	}
}

bool script_value_next(struct cursor *payload, struct script_value *out)
{
	struct value value;

	do {
		if (!value_next(payload, &value))
			return false;
	} while (value.is_hidden);
	convert(&value, out);
	out->text.count = 0;
	if (out->kind == SCRIPT_TEXT)
		convert_to_text(&value, &out->text);
	text_string(&out->text);
	return true;
}

void script_value_of_event(struct cursor payload, struct script_value *out)
{
	out->kind = SCRIPT_TEXT;
	out->text.count = 0;
	payload_format(&out->text, payload.at, cursor_left(&payload), " ");
	text_string(&out->text);
}
