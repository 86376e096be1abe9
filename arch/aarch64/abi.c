/* abi: the procedure call standard, from section 6.8 of AAPCS64. */
#include "arch/abi.h"

enum {
	WORD = 8,
	ARGUMENT_REGISTERS = 8, /* of each kind */
	LARGEST_IN_REGISTERS = 2 * WORD,
	MOST_HOMOGENEOUS = 4,
	DWARF_V0 = 64,
};

/* How many vector registers the value takes: one for each member, if they are few and alike. */
static unsigned homogeneous_members(const struct abi_type *type)
{
	if (type->needs_address || !type->float_size || type->float_size > 2 * WORD ||
	    type->size > MOST_HOMOGENEOUS * type->float_size)
		return 0;
	for (size_t i = 0; i < type->size; i++)
		if (!(type->classes[i] & (ABI_FLOAT | ABI_VECTOR_REST)) ||
		    (type->classes[i] & ABI_INTEGER))
			return 0;
	return (unsigned)(type->size / type->float_size);
}

static struct place in_registers(enum piece_kind kind, unsigned *next, uint64_t size, uint64_t each)
{
	struct place place = {};

	for (uint64_t at = 0; at < size; at += each)
		place_add(&place, (struct piece){ kind, (*next)++, at, MIN(each, size - at), 0 });
	return place;
}

static struct place on_stack(struct abi_call *call, const struct abi_type *type)
{
	uint64_t offset = align_up(call->stack, type->alignment > WORD ? 2 * WORD : WORD);

	call->stack = offset + align_up(type->size, WORD);
	return (struct place){
		.count = 1, .pieces = { abi_stack_word((unsigned)(offset / WORD) + 1, type->size) }
	};
}

static struct place as_words(struct abi_call *call, const struct abi_type *type)
{
	if (type->alignment > WORD)
		call->generals += call->generals % 2;
	if (call->generals + align_up(type->size, WORD) / WORD <= ARGUMENT_REGISTERS)
		return in_registers(PIECE_GENERAL, &call->generals, type->size, WORD);
	call->generals = ARGUMENT_REGISTERS;
	return on_stack(call, type);
}

static bool is_indirect(const struct abi_type *type)
{
	return type->needs_address ||
	       (type->size > LARGEST_IN_REGISTERS && !homogeneous_members(type));
}

struct place abi_place_argument(struct abi_call *call, const struct abi_type *type)
{
	static const struct abi_type pointer = { WORD, WORD, .classes = { ABI_INTEGER } };
	unsigned members = homogeneous_members(type);

	if (members && call->vectors + members <= ARGUMENT_REGISTERS)
		return in_registers(PIECE_VECTOR, &call->vectors, type->size, type->float_size);
	if (members) {
		call->vectors = ARGUMENT_REGISTERS;
		return on_stack(call, type);
	}

	struct place place = as_words(call, is_indirect(type) ? &pointer : type);

	place.is_indirect = is_indirect(type);
	return place;
}

/* A function need not keep x8. At its return, the runtime shows what that was at its entry. */
struct place abi_place_result(struct abi_call *call, const struct abi_type *type)
{
	(void)call;
	if (is_indirect(type))
		return (struct place){ true, 1, { { PIECE_GENERAL, A64_X8, .size = WORD } } };
	return abi_place_argument(&(struct abi_call){}, type);
}

struct piece abi_numbered_result(bool is_float, unsigned number, uint64_t size)
{
	return abi_numbered_argument(is_float, number, size);
}

bool abi_has_extended_float(void)
{
	return false;
}

struct piece abi_stack_word(unsigned number, uint64_t size)
{
	return (struct piece){ PIECE_FRAME, A64_SP, .size = size,
			       .value = ((int64_t)number - 1) * WORD };
}

struct piece abi_return_address(void)
{
	return (struct piece){ PIECE_GENERAL, A64_LR, .size = WORD };
}

struct piece abi_numbered_argument(bool is_float, unsigned number, uint64_t size)
{
	if (number > ARGUMENT_REGISTERS)
		return abi_stack_word(number - ARGUMENT_REGISTERS, size);
	if (is_float)
		return (struct piece){ PIECE_VECTOR, number - 1, .size = MIN(size, 2 * WORD) };
	return (struct piece){ PIECE_GENERAL, number - 1, .size = MIN(size, WORD) };
}

bool abi_register_numbered(unsigned dwarf_number, struct piece *out)
{
	*out = (struct piece){ PIECE_VECTOR, dwarf_number - DWARF_V0, .size = 2 * WORD };
	if (out->number < ARGUMENT_REGISTERS)
		return true;
	*out = (struct piece){ PIECE_GENERAL, dwarf_number, .size = WORD };
	return dwarf_number <= A64_X8;
}

bool abi_register_named(const char *name, struct piece *out)
{
	if (!name[0] || name[1] < '0' || name[1] > '9' || name[2])
		return false;

	unsigned number = (unsigned)(name[1] - '0');

	if (name[0] == 'x' || name[0] == 'w')
		return abi_register_numbered(number, out);
	return __builtin_strchr("sdqv", name[0]) && abi_register_numbered(DWARF_V0 + number, out);
}
