#include "recorder/values/arguments_specs.h"

#include "binary/dwarf/convention.h"
#include "utils/mistake.h"

enum {
	WORD = 8,
	EXTENDED_SIZE = 10,
};

struct error *specs_check_registers(const struct item *item)
{
	struct piece piece;

	vec_for_each(spec, &item->specs) {
		for (size_t i = 0; i < spec->register_count; i++) {
			const char *name = spec->registers[i];

			if (!abi_register_named(name, &piece))
				return error_at(item->text,
						strcasestr(strchr(item->text, '%'), name)
							?: item->text,
						"%s is no register of " ARCH_NAME, name);
		}
	}
	return NULL;
}

static struct type type_of_spec(const struct arg_spec *spec, const struct type *enumeration)
{
	struct type type = { TYPE_INTEGER, .size = spec->size, .format = spec->format };

	switch (spec->format) {
	case 'f':
		if (spec->size == EXTENDED_SIZE)
			return (struct type){ abi_has_extended_float() ? TYPE_EXTENDED : TYPE_FLOAT,
					      .size = 2 * WORD };
		return (struct type){ TYPE_FLOAT, .size = spec->size };
	case 's':
		return (struct type){ TYPE_STRING, .size = WORD };
	case 'S':
	case 'p':
		return (struct type){ TYPE_POINTER, .size = WORD };
	case 't':
		type.kind = TYPE_OPAQUE;
		type.name = spec->type_name;
		return type;
	case 'e':
		type.format = 'd';
		if (enumeration) {
			type = *enumeration;
			type.size = MIN(type.size, spec->size);
		}
		return type;
	default:
		return type;
	}
}

/* A word in each; the only one, if it is a vector register, may hold more. */
static struct place place_in_registers(const struct arg_spec *spec, uint64_t size)
{
	struct place place = {};
	struct piece piece;

	for (uint64_t i = 0; i < spec->register_count && i * WORD < size; i++) {
		abi_register_named(spec->registers[i], &piece);
		piece.at = i * WORD;
		piece.size = MIN(spec->register_count > 1 ? WORD : piece.size, size - piece.at);
		place_add(&place, piece);
	}
	return place;
}

static struct place place_of_spec(const struct arg_spec *spec, const struct type *type)
{
	uint64_t size = type->kind == TYPE_EXTENDED ? EXTENDED_SIZE : type->size;
	struct place place = {};

	if (spec->register_count)
		return place_in_registers(spec, size);
	if (spec->source == ARG_RETURN && !spec->stack_word)
		return convention_result(&(struct convention){}, type);
	if (spec->stack_word || size > 2 * WORD) {
		place_add(&place, abi_stack_word(spec->stack_word ?: 1, size));
	} else if (type_is_float(type)) {
		place_add(&place, abi_numbered_argument(true, spec->number, size));
	} else {
		for (unsigned i = 0; i * WORD < size; i++) {
			place_add(&place, abi_numbered_argument(false, spec->number + i,
								MIN(size - i * WORD, WORD)));
			place.pieces[i].at = i * WORD;
		}
	}
	return place;
}

static bool is_number(const struct type *type)
{
	return (type->kind == TYPE_INTEGER && !type->format && type->size <= WORD) ||
	       type_is_float(type);
}

static const struct parameter *declared_number(const struct arg_spec *spec,
					       const struct place *place,
					       const struct signature *signature)
{
	if (spec->source == ARG_RETURN) {
		const struct parameter *result = &signature->result;

		return is_number(result->type) && !spec->register_count ? result : NULL;
	}
	vec_for_each(parameter, &signature->parameters) {
		const struct piece *piece = parameter->place.pieces;

		if (is_number(parameter->type) && parameter->place.count == 1 &&
		    !parameter->place.is_indirect && piece->kind == place->pieces->kind &&
		    piece->number == place->pieces->number && piece->value == place->pieces->value)
			return parameter;
	}
	return NULL;
}

struct parameter spec_parameter(const struct arg_spec *spec, const struct type *enumeration,
				const struct signature *signature, struct type *storage)
{
	static const struct type std_string = { TYPE_STRUCT, .size = 2 * WORD, .format = 'S',
						.text = LIBSTDCXX_STRING };

	*storage = type_of_spec(spec, enumeration);

	struct parameter value = { storage, spec->format == 'S' ? &std_string : NULL,
				   place_of_spec(spec, storage) };
	const struct parameter *declared = signature && !spec->format_given
						   ? declared_number(spec, &value.place, signature)
						   : NULL;

	return declared ? *declared : value;
}

static const struct parameter *declared_in_go(const struct arg_spec *spec,
					      const struct signature *signature)
{
	unsigned number = 0;

	if (spec->source == ARG_RETURN)
		return signature->result.type->kind == TYPE_VOID ? NULL : &signature->result;
	vec_for_each(parameter, &signature->parameters)
		if (type_is_float(parameter->type) == (spec->source == ARG_FLOAT) &&
		    ++number == spec->number)
			return parameter;
	return NULL;
}

void spec_adapt_to_go(const struct arg_spec *spec, const struct signature *signature,
		      struct parameter *value)
{
	static const struct type string = { TYPE_STRUCT, .size = 2 * WORD,
					    .text = { TEXT_SLICE, .length_offset = WORD } };
	const struct parameter *declared = signature ? declared_in_go(spec, signature) : NULL;
	const struct arch_go_code *go = ARCH_HOST.go;
	unsigned first = spec->source == ARG_RETURN ? 0 : spec->number - 1;

	if (spec->register_count || spec->stack_word || !go)
		return;
	if (spec->format == 's' || spec->format == 'S')
		*value = (struct parameter){ .type = &string };
	if (declared && !spec->format_given) {
		*value = *declared;
	} else if (declared) {
		value->place = declared->place;
		if (value->place.count == 1 && value->place.pieces->kind == PIECE_GENERAL)
			value->place.pieces->size = WORD;
	} else if (!type_is_float(value->type)) {
		value->place.count = 0;
		for (unsigned i = 0;
		     i * WORD < value->type->size && first + i < go->integer_register_count; i++)
			place_add(&value->place,
				  (struct piece){ PIECE_GENERAL, go->integer_registers[first + i],
						  (uint64_t)i * WORD, .size = WORD });
	}
}
