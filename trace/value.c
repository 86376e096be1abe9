#include "trace/value.h"

#include <inttypes.h>
#include <math.h>

#include "utils/text.h"

#define LARGEST_DECIMAL 100000
#define DEEPEST_STRUCT 4

static uint8_t parts_of(const struct value *value)
{
	return (value->size || value->argument ? VALUE_HAS_SHAPE : 0) |
	       (value->bits ? VALUE_HAS_BITS : 0) | (value->name ? VALUE_HAS_NAME : 0) |
	       (value->label ? VALUE_HAS_LABEL : 0) | (value->type_name ? VALUE_HAS_TYPE_NAME : 0) |
	       (value->data || value->data_size ? VALUE_HAS_DATA : 0) |
	       (value->is_cut ? VALUE_IS_CUT : 0) | (value->is_hidden ? VALUE_IS_HIDDEN : 0);
}

struct value_head value_head_of(const struct value *model)
{
	uint8_t parts = parts_of(model) & ~VALUE_HAS_BITS;

	return (struct value_head){ { (uint8_t)model->type, parts, model->size, model->argument },
				    parts & VALUE_HAS_SHAPE ? 4 : 2 };
}

void value_append(struct bytes *payload, const struct value *value)
{
	struct value_head head = value_head_of(value);
	uint8_t parts = head.bytes[1];

	vec_reserve(payload, payload->count + VALUE_NUMBER_ROOM);
	payload->count =
		(size_t)(value_put_number(payload->items + payload->count, &head, value->bits) -
			 payload->items);
	if (parts & VALUE_HAS_NAME)
		bytes_add_string(payload, value->name);
	if (parts & VALUE_HAS_LABEL)
		bytes_add_string(payload, value->label);
	if (parts & VALUE_HAS_TYPE_NAME)
		bytes_add_string(payload, value->type_name);
	if (parts & VALUE_HAS_DATA)
		bytes_add_blob(payload, value->data, value->data_size);
}

bool value_next(struct cursor *payload, struct value *out)
{
	if (!cursor_left(payload))
		return false;

	uint64_t type = cursor_uint(payload, 1);
	uint64_t parts = cursor_uint(payload, 1);

	*out = (struct value){
		.type = type < VALUE_TYPE_COUNT ? (enum value_type)type : VALUE_UNKNOWN,
		.is_cut = parts & VALUE_IS_CUT,
		.is_hidden = parts & VALUE_IS_HIDDEN,
	};
	if (parts & VALUE_HAS_SHAPE) {
		out->size = (uint8_t)cursor_uint(payload, 1);
		out->argument = (uint8_t)cursor_uint(payload, 1);
	}
	if (parts & VALUE_HAS_BITS)
		out->bits = cursor_varint(payload);
	if (parts & VALUE_HAS_NAME)
		out->name = cursor_string(payload);
	if (parts & VALUE_HAS_LABEL)
		out->label = cursor_string(payload);
	if (parts & VALUE_HAS_TYPE_NAME)
		out->type_name = cursor_string(payload);
	if (parts & VALUE_HAS_DATA) {
		struct cursor data = cursor_blob(payload);

		out->data = data.at;
		out->data_size = cursor_left(&data);
	}
	return !payload->failed;
}

static unsigned unused_bits(const struct value *value)
{
	return value->size && value->size < 8 ? 64 - 8 * value->size : 0;
}

int64_t value_signed(const struct value *value)
{
	return (int64_t)(value->bits << unused_bits(value)) >> unused_bits(value);
}

int64_t value_number(const struct value *value)
{
	int64_t number = value_signed(value);
	bool is_guessed = value->type == VALUE_GUESSED || value->type == VALUE_ENUM;

	return is_guessed && number > 0xffff0000LL && number <= 0xffffffffLL ? (int32_t)number
									     : number;
}

uint64_t value_unsigned(const struct value *value)
{
	return value->bits & (UINT64_MAX >> unused_bits(value));
}

enum value_type value_type_of_format(char format)
{
	static const enum value_type types[128] = {
		['d'] = VALUE_GUESSED, ['i'] = VALUE_SIGNED, ['u'] = VALUE_UNSIGNED,
		['x'] = VALUE_HEX,     ['o'] = VALUE_OCTAL,  ['c'] = VALUE_CHAR,
		['f'] = VALUE_FLOAT,   ['s'] = VALUE_STRING, ['S'] = VALUE_STD_STRING,
		['p'] = VALUE_POINTER, ['e'] = VALUE_ENUM,   ['t'] = VALUE_RAW_STRUCT,
	};

	return types[format & 0x7f];
}

/* Decodes by hand, because a recording may come from a CPU with another long double. */
static long double wide_float(uint64_t significand, unsigned sign_and_exponent, bool has_fraction)
{
	int exponent = (int)(sign_and_exponent & 0x7fff);
	long double magnitude = ldexpl((long double)significand, MAX(exponent, 1) - 16383 - 63);

	if (exponent == 0x7fff)
		magnitude = has_fraction ? NAN : INFINITY;
	return sign_and_exponent & 0x8000 ? -magnitude : magnitude;
}

bool value_float(const struct value *value, long double *out)
{
	struct cursor data = cursor_over(value->data, value->data_size);
	float single;
	double twice;

	if (value->data_size == sizeof(single) && cursor_copy(&data, &single, sizeof(single))) {
		*out = single;
	} else if (value->data_size == sizeof(twice) && cursor_copy(&data, &twice, sizeof(twice))) {
		*out = twice;
	} else if (value->data_size == 10) {
		uint64_t significand = cursor_uint(&data, 8);

		*out = wide_float(significand, cursor_uint(&data, 2), significand << 1);
	} else if (value->data_size == 16) {
		uint64_t low = cursor_uint(&data, 6);
		uint64_t high = cursor_uint(&data, 8);
		unsigned top = cursor_uint(&data, 2);

		*out = wide_float((top & 0x7fff ? 1ULL << 63 : 0) | high >> 1, top, high || low);
	} else {
		return false;
	}
	return true;
}

static void add_hex(struct bytes *text, uint64_t number)
{
	text_add(text, number ? "0x" : "");
	text_add_hex(text, number, 0);
}

static void add_signed(struct bytes *text, int64_t number)
{
	text_add(text, number < 0 ? "-" : "");
	text_add_decimal(text, number < 0 ? -(uint64_t)number : (uint64_t)number, 0);
}

static void add_guessed(struct bytes *text, const struct value *value)
{
	int64_t number = value_number(value);

	if (number >= -LARGEST_DECIMAL && number <= LARGEST_DECIMAL)
		add_signed(text, number);
	else
		add_hex(text, value_unsigned(value));
}

static void add_number(struct bytes *text, const struct value *value)
{
	uint64_t number = value_unsigned(value);
	enum value_type type = value->type;

	if (type == VALUE_DIFFERENCE && value_signed(value) >= 0)
		text_add_char(text, '+');
	if (type == VALUE_GUESSED)
		add_guessed(text, value);
	else if (type == VALUE_SIGNED || type == VALUE_DIFFERENCE)
		add_signed(text, value_signed(value));
	else if (type == VALUE_HEX || (type == VALUE_UNSIGNED && number > LARGEST_DECIMAL))
		add_hex(text, number);
	else if (type == VALUE_OCTAL)
		text_printf(text, "%#" PRIo64, number);
	else if (type == VALUE_BARE_HEX)
		text_add_hex(text, number, 0);
	else if (type == VALUE_BOOL && number <= 1)
		text_add(text, number ? "true" : "false");
	else
		text_add_decimal(text, number, 0);
	if (value->label)
		text_add_escaped(text, value->label);
}

static void add_quoted(struct bytes *text, char quote, const void *data, size_t size, bool is_cut)
{
	text_add_char(text, quote);
	text_add_escaped_bytes(text, data, size);
	text_add(text, is_cut ? "..." : "");
	text_add_char(text, quote);
}

static size_t add_values(struct bytes *text, struct cursor payload, const char *separator,
			 unsigned nesting);

static void add_struct(struct bytes *text, const struct value *value, unsigned nesting)
{
	bool has_members = value->type == VALUE_STRUCT && nesting < DEEPEST_STRUCT;
	size_t shown = 0;

	text_add(text, value->type == VALUE_STRUCT && value->bits ? "&" : "");
	text_add_escaped(text, value->type_name ?: "");
	text_add_char(text, '{');
	if (has_members)
		shown = add_values(text, cursor_over(value->data, value->data_size), ", ",
				   nesting + 1);
	if (value->is_cut || (!has_members && value->data_size))
		text_add(text, shown ? ", ..." : "...");
	text_add_char(text, '}');
}

static void add_value(struct bytes *text, const struct value *value, unsigned nesting)
{
	uint8_t letter = (uint8_t)value->bits;
	long double real;

	switch (value->type) {
	case VALUE_UNKNOWN:
		text_add_char(text, '?');
		break;
	case VALUE_UNREADABLE:
		text_printf(text, "<%#" PRIx64 ">", value->bits);
		break;
	case VALUE_CHAR:
		add_quoted(text, '\'', &letter, 1, false);
		break;
	case VALUE_FLOAT:
		if (value_float(value, &real))
			text_printf(text, "%Lf", real);
		else
			text_add_char(text, '?');
		break;
	case VALUE_STRING:
	case VALUE_STD_STRING:
		add_quoted(text, '"', value->data, value->data_size, value->is_cut);
		text_add(text, value->type == VALUE_STD_STRING ? "s" : "");
		break;
	case VALUE_LITERAL:
		text_add_escaped_bytes(text, value->data, value->data_size);
		break;
	case VALUE_POINTER:
		if (value->label) {
			text_add_char(text, '&');
			text_add_escaped(text, value->label);
		} else {
			add_hex(text, value->bits);
		}
		break;
	case VALUE_ENUM:
		if (value->label)
			text_add_escaped(text, value->label);
		else
			add_guessed(text, value);
		break;
	case VALUE_RAW_STRUCT:
	case VALUE_STRUCT:
		add_struct(text, value, nesting);
		break;
	default:
		add_number(text, value);
	}
}

static size_t add_values(struct bytes *text, struct cursor payload, const char *separator,
			 unsigned nesting)
{
	struct value value;
	size_t count = 0;

	while (value_next(&payload, &value)) {
		if (value.is_hidden)
			continue;
		if (count++)
			text_add(text, separator);
		if (value.name) {
			text_add_escaped(text, value.name);
			text_add_char(text, '=');
		}
		add_value(text, &value, nesting);
	}
	return count;
}

void value_format(struct bytes *text, const struct value *value)
{
	add_value(text, value, 0);
}

size_t payload_format(struct bytes *text, const void *payload, size_t size, const char *separator)
{
	return add_values(text, cursor_over(payload, size), separator, 0);
}
