/* abi: the System V convention, from section 3.2.3 of its x86-64 supplement. */
#include "arch/abi.h"

enum {
	WORD = 8,
	VECTOR_ARGUMENTS = 8,
	DWARF_XMM0 = 17,
	X87_SIZE = 10,
};

static const struct {
	char name[4];
	uint8_t number;
} general_arguments[] = {
	{ "rdi", X86_RDI }, { "rsi", X86_RSI }, { "rdx", X86_RDX },
	{ "rcx", X86_RCX }, { "r8", X86_R8 },   { "r9", X86_R9 },
};

static const uint8_t general_results[] = { X86_RAX, X86_RDX };

/* The class of each word of a value that may travel in registers. */
struct words {
	bool in_memory;
	size_t count;
	uint8_t classes[8];
	unsigned generals, vectors;
};

static uint8_t merged_class(const uint8_t *bytes, bool *in_memory)
{
	uint8_t all = 0;

	for (size_t i = 0; i < WORD; i++)
		all |= bytes[i];
	if (all & ABI_INTEGER)
		return ABI_INTEGER;
	if ((all & ABI_EXTENDED) && all != ABI_EXTENDED)
		*in_memory = true;
	return all & ABI_FLOAT ? ABI_FLOAT : all;
}

static struct words classify(const struct abi_type *type)
{
	struct words words = { .count = (type->size + WORD - 1) / WORD };

	if (type->size > sizeof(type->classes) || type->has_unaligned_member)
		return (struct words){ .in_memory = true };
	for (size_t i = 0; i < words.count; i++) {
		uint8_t class = merged_class(type->classes + i * WORD, &words.in_memory);
		uint8_t before = i ? words.classes[i - 1] : 0;

		if (class == ABI_VECTOR_REST && !(before & (ABI_FLOAT | ABI_VECTOR_REST)))
			class = ABI_FLOAT;
		if (i == 1 && (class == ABI_EXTENDED) != (before == ABI_EXTENDED))
			words.in_memory = true;
		if (words.count > 2 && class != (i ? ABI_VECTOR_REST : ABI_FLOAT))
			words.in_memory = true;
		words.classes[i] = class;
		words.generals += class == ABI_INTEGER;
		words.vectors += class == ABI_FLOAT;
	}
	return words;
}

static struct place in_registers(struct abi_call *call, const struct abi_type *type,
				 const struct words *words, bool is_result)
{
	struct place place = {};

	for (size_t i = 0; i < words->count; i++) {
		struct piece piece = { .at = i * WORD, .size = MIN(WORD, type->size - i * WORD) };

		if (words->classes[i] == ABI_INTEGER) {
			piece.number = is_result ? general_results[call->generals]
						 : general_arguments[call->generals].number;
			call->generals++;
			place_add(&place, piece);
		} else if (words->classes[i] == ABI_FLOAT) {
			piece.kind = PIECE_VECTOR;
			piece.number = call->vectors++;
			place_add(&place, piece);
		} else if (words->classes[i] == ABI_VECTOR_REST && i == 1) {
			place.pieces[0].size += piece.size; /* only xmm registers are read */
		}
	}
	return place;
}

static struct place in_piece(struct piece piece, bool is_indirect)
{
	return (struct place){ .is_indirect = is_indirect, .count = 1, .pieces = { piece } };
}

struct place abi_place_result(struct abi_call *call, const struct abi_type *type)
{
	struct words words = classify(type);
	struct piece extended = { .kind = PIECE_EXTENDED, .size = X87_SIZE };

	if (type->is_complex && type->classes[0] == ABI_EXTENDED) {
		struct place place = in_piece(extended, false);

		place_add(&place, (struct piece){ PIECE_EXTENDED, 1, type->size / 2, X87_SIZE, 0 });
		return place;
	}
	if (words.in_memory || type->needs_address) {
		call->generals++;
		return in_piece((struct piece){ .number = X86_RAX, .size = WORD }, true);
	}
	if (words.classes[0] == ABI_EXTENDED)
		return in_piece(extended, false);
	return in_registers(&(struct abi_call){}, type, &words, true);
}

static struct place place_by_value(struct abi_call *call, const struct abi_type *type)
{
	struct words words = classify(type);

	if (!words.in_memory && words.classes[0] != ABI_EXTENDED &&
	    call->generals + words.generals <= ARRAY_SIZE(general_arguments) &&
	    call->vectors + words.vectors <= VECTOR_ARGUMENTS)
		return in_registers(call, type, &words, false);

	uint64_t offset = align_up(call->stack, MAX(type->alignment, WORD));

	call->stack = offset + align_up(type->size, WORD);
	return in_piece(abi_stack_word((unsigned)(offset / WORD) + 1, type->size), false);
}

struct place abi_place_argument(struct abi_call *call, const struct abi_type *type)
{
	static const struct abi_type pointer = { WORD, WORD, .classes = { ABI_INTEGER } };
	struct place place = place_by_value(call, type->needs_address ? &pointer : type);

	place.is_indirect = type->needs_address;
	return place;
}

struct piece abi_numbered_result(bool is_float, unsigned number, uint64_t size)
{
	if (is_float)
		return (struct piece){ PIECE_VECTOR, number - 1, .size = size };
	return (struct piece){ PIECE_GENERAL, general_results[number - 1], .size = size };
}

bool abi_has_extended_float(void)
{
	return true;
}

struct piece abi_stack_word(unsigned number, uint64_t size)
{
	return (struct piece){ PIECE_FRAME, X86_RSP, .size = size,
			       .value = (int64_t)number * WORD };
}

struct piece abi_return_address(void)
{
	return abi_stack_word(0, WORD);
}

struct piece abi_numbered_argument(bool is_float, unsigned number, uint64_t size)
{
	unsigned registers = is_float ? VECTOR_ARGUMENTS : ARRAY_SIZE(general_arguments);

	if (is_float && size == X87_SIZE)
		return abi_stack_word(2 * number - 1, size);
	if (number > registers)
		return abi_stack_word(number - registers, size);
	if (is_float)
		return (struct piece){ PIECE_VECTOR, number - 1, .size = MIN(size, 2 * WORD) };
	return (struct piece){ PIECE_GENERAL, general_arguments[number - 1].number,
			       .size = MIN(size, WORD) };
}

bool abi_register_numbered(unsigned dwarf_number, struct piece *out)
{
	*out = (struct piece){ PIECE_VECTOR, dwarf_number - DWARF_XMM0, .size = 2 * WORD };
	if (out->number < VECTOR_ARGUMENTS)
		return true;
	*out = (struct piece){ PIECE_GENERAL, dwarf_number, .size = WORD };
	for (size_t i = 0; i < ARRAY_SIZE(general_arguments); i++)
		if (general_arguments[i].number == dwarf_number)
			return true;
	return false;
}

bool abi_register_named(const char *name, struct piece *out)
{
	*out = (struct piece){ PIECE_GENERAL, X86_RAX, .size = WORD };
	if (!__builtin_strcmp(name, "rax"))
		return true;
	if (!__builtin_strncmp(name, "xmm", 3))
		return name[3] >= '0' && !name[4] &&
		       abi_register_numbered(DWARF_XMM0 + (unsigned)(name[3] - '0'), out);
	for (size_t i = 0; i < ARRAY_SIZE(general_arguments); i++)
		if (!__builtin_strcmp(name, general_arguments[i].name))
			return abi_register_numbered(general_arguments[i].number, out);
	return false;
}
