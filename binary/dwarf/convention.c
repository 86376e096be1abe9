#include "binary/dwarf/convention.h"

#include <string.h>

enum {
	WORD = 8,
	MOST_PARTS = 4096, /* empty structs take no room, so size alone does not bound the work */
};

struct layout {
	struct abi_type abi;
	const struct type *first_float;
	size_t parts;
	bool is_unknown;
};

static void mark(struct layout *layout, uint64_t offset, uint64_t size, enum abi_class class)
{
	for (uint64_t at = offset; at - offset < size && at < sizeof(layout->abi.classes); at++)
		layout->abi.classes[at] |= class;
}

static void add_float(struct layout *layout, const struct type *type, uint64_t offset)
{
	if (!layout->first_float) {
		layout->first_float = type;
		layout->abi.float_size = type->size;
	} else if (type->kind != layout->first_float->kind ||
		   type->size != layout->first_float->size) {
		layout->abi.float_size = 0;
	}
	mark(layout, offset, MIN(type->size, WORD), ABI_FLOAT);
	mark(layout, offset + WORD, type->size - MIN(type->size, WORD), ABI_VECTOR_REST);
}

static void add_part(struct layout *layout, const struct type *type, uint64_t offset);

static void add_members(struct layout *layout, const struct type *type, uint64_t offset)
{
	layout->is_unknown |= type->is_partial;
	for (size_t i = 0; i < type->member_count; i++) {
		const struct member *member = &type->members[i];

		if (member->bit_size)
			mark(layout, offset + member->offset,
			     (member->bit_offset + member->bit_size + 7U) / 8, ABI_INTEGER);
		else
			add_part(layout, member->type, offset + member->offset);
	}
}

static void add_part(struct layout *layout, const struct type *type, uint64_t offset)
{
	if (type->kind == TYPE_UNKNOWN || layout->parts++ > MOST_PARTS) {
		layout->is_unknown = true;
	} else if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) {
		add_members(layout, type, offset);
	} else if (type->kind == TYPE_ARRAY || type->kind == TYPE_COMPLEX) {
		for (uint64_t at = 0; at < MIN(type->size, sizeof(layout->abi.classes));
		     at += MAX(type->element->size, 1))
			add_part(layout, type->element, offset + at);
	} else {
		bool is_float = type->kind == TYPE_FLOAT ||
				(type->kind == TYPE_VECTOR && type->size >= WORD);

		layout->abi.has_unaligned_member |= type->alignment && offset % type->alignment;
		if (is_float)
			add_float(layout, type, offset);
		else
			mark(layout, offset, type->size,
			     type->kind == TYPE_EXTENDED ? ABI_EXTENDED : ABI_INTEGER);
	}
}

static bool describe(const struct type *type, struct abi_type *out)
{
	struct layout layout = { .abi = { .size = type->size,
					  .alignment = type->alignment,
					  .needs_address = type->needs_address,
					  .is_complex = type->kind == TYPE_COMPLEX } };

	if (!type->needs_address)
		add_part(&layout, type, 0);
	*out = layout.abi;
	return !layout.is_unknown;
}

struct place convention_result(struct convention *convention, const struct type *type)
{
	struct abi_type abi;

	convention->is_lost |= !describe(type, &abi);
	return convention->is_lost ? (struct place){} : abi_place_result(&convention->call, &abi);
}

struct place convention_argument(struct convention *convention, const struct type *type)
{
	struct abi_type abi;

	convention->is_lost |= !describe(type, &abi);
	return convention->is_lost ? (struct place){} : abi_place_argument(&convention->call, &abi);
}

/* The scalars that a Rust struct wraps, by offset. */
struct scalars {
	struct member items[2];
	size_t count;
	bool has_more; /* or an array or a union, which is never taken apart */
	bool has_enum;
};

static void find_scalars(const struct type *type, uint64_t offset, struct scalars *out)
{
	if (type->kind == TYPE_STRUCT) {
		for (size_t i = 0; type->size && i < type->member_count && !out->has_more; i++)
			find_scalars(type->members[i].type, offset + type->members[i].offset, out);
	} else if (type->kind == TYPE_OPAQUE || type->kind == TYPE_UNKNOWN) {
		out->has_enum = true;
	} else if (type->kind == TYPE_ARRAY || type->kind == TYPE_UNION || out->count == 2) {
		out->has_more = true;
	} else {
		size_t position = out->count && out->items[0].offset < offset;

		out->items[1] = out->items[0];
		out->items[position] = (struct member){ .type = type, .offset = offset };
		out->count++;
	}
}

/* Each takes a register of its own. */
static struct place place_scalars(const struct scalars *scalars)
{
	struct place place = {};
	unsigned counts[2] = {};

	for (size_t i = 0; i < scalars->count; i++) {
		const struct type *type = scalars->items[i].type;
		bool is_float = type->kind == TYPE_FLOAT;
		struct piece piece =
			abi_numbered_result(is_float, ++counts[is_float], MIN(type->size, WORD));

		piece.at = scalars->items[i].offset;
		place_add(&place, piece);
	}
	return place;
}

struct place convention_rust_result(const struct type *type)
{
	struct abi_type bytes = { .size = type->size, .alignment = WORD };
	struct scalars scalars = {};

	memset(bytes.classes, ABI_INTEGER, MIN(type->size, sizeof(bytes.classes)));
	if (type->size > 2 * WORD)
		return type->alignment > WORD ? (struct place){}
					      : abi_place_result(&(struct abi_call){}, &bytes);
	find_scalars(type, 0, &scalars);
	if (scalars.has_enum || (scalars.has_more && type->size > WORD))
		return (struct place){};
	if (scalars.has_more)
		return abi_place_result(&(struct abi_call){}, &bytes);
	if (scalars.count == 1)
		return convention_result(&(struct convention){}, type);
	return place_scalars(&scalars);
}

/* Each scalar takes a register of its own. False if the value goes on the stack. */
static bool place_go_parts(struct abi_call *call, const struct type *type, uint64_t offset,
			   struct place *place)
{
	const struct arch_go_code *go = ARCH_HOST.go;
	struct piece piece = { .at = offset, .size = type->size };
	bool fits = true;

	if (!type->size)
		return true;
	if (type->kind == TYPE_STRUCT) {
		for (size_t i = 0; fits && i < type->member_count; i++)
			fits = place_go_parts(call, type->members[i].type,
					      offset + type->members[i].offset, place);
		return fits;
	}
	if (type->kind == TYPE_COMPLEX)
		return place_go_parts(call, type->element, offset, place) &&
		       place_go_parts(call, type->element, offset + type->element->size, place);
	if (type->kind == TYPE_ARRAY)
		return type->size == type->element->size &&
		       place_go_parts(call, type->element, offset, place);
	if (type->kind == TYPE_FLOAT ? call->vectors == go->float_register_count
				     : call->generals == go->integer_register_count)
		return false;
	piece.kind = type->kind == TYPE_FLOAT ? PIECE_VECTOR : PIECE_GENERAL;
	piece.number = type->kind == TYPE_FLOAT ? call->vectors++
						: go->integer_registers[call->generals++];
	place_add(place, piece);
	return true;
}

struct place convention_go_value(struct convention *convention, const struct type *type)
{
	struct abi_call call = convention->call;
	struct abi_type unused;
	struct place place = {};

	convention->is_lost |= !ARCH_HOST.go || !describe(type, &unused);
	if (convention->is_lost)
		return place;
	if (type->size && place_go_parts(&call, type, 0, &place)) {
		convention->call = call;
		return place;
	}

	struct piece piece = abi_stack_word(1, type->size);

	convention->call.stack = align_up(convention->call.stack, MAX(type->alignment, 1));
	piece.value += (int64_t)convention->call.stack;
	convention->call.stack += type->size;
	return (struct place){ .count = 1, .pieces = { piece } };
}
