#include "recorder/values/arguments_values.h"

#include "trace/value.h"
#include "utils/text.h"

enum {
	WORD = 8,
	LIBCXX_SHORT_TEXT = 22,
};

static bool was_read(const struct capture_output *output, const struct field *field)
{
	return field->status == NOWHERE || capture_output_number(output, field->status, 1);
}

static const char *name_of_address(const struct capture_output *output, uint64_t address)
{
	uint64_t bias = 0;
	struct elf_file *file =
		address ? output->sink->find_module(output->sink->context, address, &bias) : NULL;

	return file ? known_address_name(output->modules, file, address - bias) : NULL;
}

/* Extended to 64 bits as its type says. */
static uint64_t integer_of(const struct capture_output *output, const struct field *field)
{
	size_t size = MIN(field->size, WORD);
	unsigned unused_bits = (64 - (field->bit_size ?: 8 * (unsigned)size)) % 64;
	uint64_t top = capture_output_number(output, field->at, size) >> field->bit_offset
										 << unused_bits;

	return field->type->is_signed ? (uint64_t)((int64_t)top >> unused_bits)
				      : top >> unused_bits;
}

/* A value holds 64 bits, so a larger one goes as its text. */
static void read_wide_integer(const struct capture_output *output, const struct field *field,
			      struct value *value, struct bytes *label)
{
	uint64_t high = capture_output_number(output, field->at + WORD, WORD);
	bool is_negative = field->type->is_signed && (int64_t)high < 0;
	unsigned __int128 rest = (unsigned __int128)high << 64 | value->bits;
	char digits[41] = {};
	char *first = digits + sizeof(digits) - 1;

	if (high == (field->type->is_signed && (int64_t)value->bits < 0 ? UINT64_MAX : 0))
		return;
	for (rest = is_negative ? -rest : rest; rest; rest /= 10)
		*--first = (char)('0' + rest % 10);
	text_printf(label, "%s%s", is_negative ? "-" : "", first);
	value->type = VALUE_ENUM;
	value->label = text_string(label);
}

/* Unless the number itself calls for another. */
static struct value integer_shape(const struct type *type)
{
	enum value_type shown = type->is_signed ? VALUE_SIGNED : VALUE_DECIMAL;

	if (type->format)
		shown = value_type_of_format(type->format);
	else if (type->kind == TYPE_BOOL)
		shown = VALUE_BOOL;
	else if (type->kind == TYPE_CHAR && type->size == 1)
		shown = VALUE_CHAR;
	return (struct value){ shown, .size = type->size < WORD ? (uint8_t)type->size : 0 };
}

static void read_integer(const struct capture_output *output, const struct field *field,
			 struct value *value, struct bytes *label)
{
	const struct type *type = field->type;
	uint64_t number = integer_of(output, field);
	struct value shape = integer_shape(type);

	value->type = shape.type;
	value->size = shape.size;
	value->bits = number;
	value->bits = value_unsigned(value);
	if (type->format || type->kind == TYPE_BOOL)
		return;
	if (type->kind == TYPE_CHAR && (type->size == 1 || number < 0x80)) {
		value->type = VALUE_CHAR;
	} else if (type->kind == TYPE_ENUM && type_name_value(type, (int64_t)number, label)) {
		value->type = VALUE_ENUM;
		value->type_name = type->name;
		value->label = text_string(label);
	} else if (field->size > WORD) {
		read_wide_integer(output, field, value, label);
	}
}

static void read_scalar(const struct capture_output *output, const struct field *field,
			struct value *value, struct bytes *label)
{
	const struct type *type = field->type;

	if (type_is_float(type) || type->kind == TYPE_OPAQUE) {
		value->type = type_is_float(type) ? VALUE_FLOAT : VALUE_RAW_STRUCT;
		value->type_name = type_is_float(type) ? NULL : type->name;
		value->data = output->bytes + field->at;
		value->data_size = field->size;
	} else if (type->kind == TYPE_POINTER || type->kind == TYPE_STRING) {
		value->type = VALUE_POINTER;
		value->bits = integer_of(output, field);
		value->label = name_of_address(output, value->bits);
	} else {
		read_integer(output, field, value, label);
	}
}

static void read_null_string(struct value *value)
{
	value->type = VALUE_STRING;
	value->data = "NULL";
	value->data_size = strlen("NULL");
}

static void read_string(const struct capture_output *output, const struct field *field,
			struct value *value)
{
	const struct text_layout *layout = &field->type->text;
	uint8_t first_byte = output->bytes[field->at];
	struct capture_text text;

	memcpy(&text, output->bytes + field->text, sizeof(text));
	value->type = layout->is_std_string ? VALUE_STD_STRING : VALUE_STRING;
	value->bits = capture_output_number(output, field->pointer, WORD);
	if (layout->form == TEXT_LIBCXX && !(first_byte & 1)) {
		size_t length = MIN(first_byte / 2U, LIBCXX_SHORT_TEXT);

		value->data = output->bytes + field->at + 1;
		value->data_size = MIN(length, output->program->string_size);
		value->is_cut = value->data_size < length;
	} else if (!layout->form && !value->bits) {
		read_null_string(value);
	} else if (text.status == CAPTURE_FAILED || (size_t)text.start + text.size > output->size) {
		value->type = VALUE_UNREADABLE;
	} else {
		value->data = output->bytes + text.start;
		value->data_size = text.size;
		value->is_cut = text.status == CAPTURE_CUT;
	}
}

static void read_letters(const struct capture_output *output, const struct field *field,
			 struct value *value)
{
	size_t length = strnlen((const char *)output->bytes + field->at, field->size);

	value->type = VALUE_STRING;
	value->data = output->bytes + field->at;
	value->data_size = MIN(length, output->program->string_size);
	value->is_cut = value->data_size < length || (field->is_cut && length == field->size);
}

static void append_fields(const struct capture_output *output, const struct field *field,
			  size_t count, struct bytes *payload);

static void read_nil(struct value *value)
{
	value->type = VALUE_ENUM;
	value->label = "nil";
}

static void make_struct(struct value *value, const char *name, const struct bytes *members)
{
	value->type = VALUE_STRUCT;
	value->type_name = name;
	value->data = members->items;
	value->data_size = members->count;
}

/* The length is given unless every element is. */
static void read_go_slice(const struct capture_output *output, const struct field *field,
			  struct value *value, struct bytes *scratch)
{
	uint64_t length = capture_output_number(output, field->at + WORD, WORD);
	size_t shown = field->member_count && was_read(output, field + 1)
			       ? MIN(length, field->member_count)
			       : 0;

	if (!capture_output_number(output, field->at, WORD))
		return read_nil(value);
	if (shown < length)
		value_append(scratch,
			     &(struct value){ VALUE_SIGNED, .bits = length, .name = "len" });
	append_fields(output, field + 1, shown, scratch);
	make_struct(value, field->type->name, scratch);
	value->is_cut = shown < length;
}

static void append_go_part(const struct capture_output *output, const struct field *halves,
			   const struct go_part *part, struct bytes *payload)
{
	static const enum value_type types[] = {
		[GO_PART_SIGNED] = VALUE_SIGNED,
		[GO_PART_UNSIGNED] = VALUE_DECIMAL,
		[GO_PART_BOOL] = VALUE_BOOL,
		[GO_PART_FLOAT] = VALUE_FLOAT,
	};
	const struct field *half = &halves[part->offset / (2 * WORD)];
	size_t at = half->at + part->offset % (2U * WORD);
	struct value value = { .name = part->name };

	if (half->kind != FIELD_STRING || !was_read(output, half)) {
		value.type = VALUE_UNKNOWN;
	} else if (part->kind == GO_PART_STRING) {
		read_string(output, half, &value);
		value.bits = 0;
	} else if ((value.type = types[part->kind]) == VALUE_FLOAT) {
		value.data = output->bytes + at;
		value.data_size = part->size;
	} else {
		value.size = part->size % WORD;
		value.bits = capture_output_number(output, at, MIN(part->size, WORD));
	}
	value_append(payload, &value);
}

static void read_go_interface(const struct capture_output *output, const struct field *field,
			      struct value *value, struct bytes *scratch)
{
	uint64_t address = field[1].kind ? capture_output_number(output, field[1].at, WORD) : 0,
		 bias;
	struct elf_file *file =
		address ? output->sink->find_module(output->sink->context, address, &bias) : NULL;
	struct go_dynamic_types *types = file ? known_go_types(output->modules, file) : NULL;
	const struct go_dynamic_type *type =
		types ? go_dynamic_types_find(types, address - bias) : NULL;

	if (!capture_output_number(output, field->at, WORD))
		return read_nil(value);
	for (size_t i = 0; type && i < type->part_count; i++)
		append_go_part(output, field + 2, &type->parts[i], scratch);
	make_struct(value, type ? type->name : NULL, scratch);
	value->is_cut = !type || type->has_more;
}

static void read_field(const struct capture_output *output, const struct field *field,
		       struct value *value, struct bytes *scratch)
{
	switch (field->kind) {
	case FIELD_UNKNOWN:
		break;
	case FIELD_SCALAR:
		read_scalar(output, field, value, scratch);
		break;
	case FIELD_STRING:
		read_string(output, field, value);
		break;
	case FIELD_LETTERS:
		read_letters(output, field, value);
		break;
	case FIELD_COMPOUND:
		append_fields(output, field + 1, field->descendants, scratch);
		make_struct(value, field->type->element ? NULL : field->type->name, scratch);
		value->is_cut = field->is_cut;
		break;
	case FIELD_SLICE:
		read_go_slice(output, field, value, scratch);
		break;
	case FIELD_INTERFACE:
		read_go_interface(output, field, value, scratch);
		break;
	}
}

static void append_field(const struct capture_output *output, const struct field *field,
			 struct bytes *payload)
{
	struct value value = { .name = field->name,
			       .argument = field->argument,
			       .is_hidden = field->is_hidden };
	auto_vec struct bytes scratch = {};

	if (was_read(output, field))
		read_field(output, field, &value, &scratch);
	else if (field->address != NOWHERE)
		value.type = VALUE_UNREADABLE;
	if (field->address != NOWHERE && (field->is_pointee || !was_read(output, field)))
		value.bits = capture_output_number(output, field->address, WORD);
	if (field->is_pointee && value.type == VALUE_UNREADABLE && !value.bits) {
		value.type = VALUE_POINTER;
		if (field->type->format == 'S')
			read_null_string(&value);
	}
	/* Only a condition, which takes an argument's number, has a use for a text's address. */
	if (!field->argument && (value.type == VALUE_STRING || value.type == VALUE_STD_STRING))
		value.bits = 0;
	value_append(payload, &value);
}

static void append_fields(const struct capture_output *output, const struct field *field,
			  size_t count, struct bytes *payload)
{
	for (size_t i = 0; i < count; i += field[i].descendants + 1U)
		append_field(output, field + i, payload);
}

void capture_output_values(const struct capture_output *output, struct bytes *payload)
{
	append_fields(output, output->program->fields.items, output->program->fields.count,
		      payload);
}

static bool is_plain_number(const struct field *field)
{
	const struct type *type = field->type;
	bool is_integer = type->kind == TYPE_INTEGER || type->kind == TYPE_BOOL ||
			  (type->kind == TYPE_CHAR && type->size == 1);

	return field->kind == FIELD_SCALAR && is_integer && field->size && field->size <= WORD &&
	       !field->bit_size && !field->bit_offset && !field->name && field->status == NOWHERE &&
	       field->address == NOWHERE;
}

struct plain_numbers capture_program_numbers(const struct capture_program *program)
{
	struct plain_numbers numbers = { .output_size = (uint32_t)program->fixed_size };

	if (program->fixed_size > MOST_PLAIN_NUMBERS * WORD)
		return (struct plain_numbers){};
	vec_for_each(field, &program->fields) {
		if (numbers.count == MOST_PLAIN_NUMBERS || !is_plain_number(field))
			return (struct plain_numbers){};

		struct value model = integer_shape(field->type);

		model.argument = field->argument;
		model.is_hidden = field->is_hidden;
		numbers.items[numbers.count++] =
			(struct plain_number){ (int16_t)(field->at + field->size - WORD),
					       (uint8_t)(8 * (WORD - field->size)),
					       value_head_of(&model) };
	}
	return numbers;
}
