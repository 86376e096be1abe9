#include "binary/dwarf/location.h"

enum {
	WORD = 8,
	NO_BASE = ABI_FRAME_ADDRESS - 1,
};

struct expression {
	Dwarf_Attribute *attribute;
	Dwarf_Op *steps;
	size_t count;
	int frame_base;
};

static bool names_register(const Dwarf_Op *step, unsigned *number)
{
	*number = step->atom == DW_OP_regx ? (unsigned)step->number
					   : step->atom - (unsigned)DW_OP_reg0;
	return step->atom == DW_OP_regx || *number < 32;
}

static int frame_base_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *steps;
	size_t count;
	unsigned number;

	if (dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &steps, &count) ||
	    count != 1)
		return NO_BASE;
	if (steps->atom == DW_OP_call_frame_cfa)
		return ABI_FRAME_ADDRESS;
	return names_register(steps, &number) ? (int)number : NO_BASE;
}

/* The register that the first step adds its number to. */
static int base_of(const struct expression *expression)
{
	unsigned atom = expression->steps->atom;

	if (atom == DW_OP_fbreg)
		return expression->frame_base;
	return atom >= DW_OP_breg0 && atom <= DW_OP_breg31 ? (int)(atom - DW_OP_breg0) : NO_BASE;
}

static bool constant_of_block(const Dwarf_Block *block, struct piece *out)
{
	struct cursor bytes = cursor_over(block->data, block->length);

	*out = (struct piece){ PIECE_CONSTANT, .size = MIN(block->length, WORD) };
	out->value = (int64_t)cursor_uint(&bytes, out->size);
	return block->length <= WORD;
}

static bool register_at_entry(const struct expression *expression, struct piece *out)
{
	Dwarf_Attribute inner;
	Dwarf_Op *steps;
	size_t count;
	unsigned number;

	if (dwarf_getlocation_attr(expression->attribute, expression->steps, &inner) ||
	    dwarf_getlocation(&inner, &steps, &count) || count != 1)
		return false;
	if (steps->atom == DW_OP_regval_type || steps->atom == DW_OP_GNU_regval_type)
		return abi_register_numbered((unsigned)steps->number, out);
	return names_register(steps, &number) && abi_register_numbered(number, out);
}

/* One step that gives the value itself. A sum is a parameter that has been changed already. */
static bool piece_of_value(const struct expression *expression, struct piece *out)
{
	const Dwarf_Op *step = expression->steps;
	Dwarf_Attribute inner;
	Dwarf_Addr address = step->number;

	*out = (struct piece){ PIECE_CONSTANT, .size = WORD, .value = (int64_t)step->number };
	switch (step->atom) {
	case DW_OP_const1u ... DW_OP_consts:
		return true;
	case DW_OP_lit0 ... DW_OP_lit31:
		out->value = step->atom - DW_OP_lit0;
		return true;
	case DW_OP_breg0 ... DW_OP_breg31:
		return !step->number && abi_register_numbered(step->atom - DW_OP_breg0, out);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return register_at_entry(expression, out);
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		if (dwarf_getlocation_attr(expression->attribute, step, &inner) ||
		    dwarf_formaddr(&inner, &address))
			return false;
		break;
	case DW_OP_addr:
		break;
	default:
		return false;
	}
	*out = (struct piece){ PIECE_ADDRESS, .size = WORD, .value = (int64_t)address };
	return address != 0;
}

/* Memory that the caller filled: its own frame, or what an argument register points at. */
static bool piece_of_memory(const struct expression *expression, struct piece *out)
{
	int base = base_of(expression);
	int64_t offset = (int64_t)expression->steps->number;

	if (base == ABI_FRAME_ADDRESS) {
		base = ARCH_STACK_REGISTER;
		offset += ARCH_CALL_PUSHES;
	} else if (expression->steps->atom == DW_OP_fbreg) {
		return false; /* that register has its value only after the prologue */
	}
	if (base == ARCH_STACK_REGISTER ? offset < ARCH_CALL_PUSHES
					: !abi_register_numbered((unsigned)base, out))
		return false;
	*out = (struct piece){ PIECE_FRAME, (uint32_t)base, .size = UINT64_MAX, .value = offset };
	return true;
}

static bool piece_of(const struct expression *expression, struct piece *out)
{
	const Dwarf_Op *steps = expression->steps;
	Dwarf_Block block;
	unsigned number;

	if (expression->count == 2 && steps[1].atom == DW_OP_stack_value)
		return piece_of_value(expression, out);
	if (expression->count != 1)
		return false;
	if (names_register(steps, &number))
		return abi_register_numbered(number, out);
	if (steps->atom == DW_OP_implicit_value)
		return !dwarf_getlocation_implicit_value(expression->attribute, steps, &block) &&
		       constant_of_block(&block, out);
	return piece_of_memory(expression, out);
}

static struct place place_of(const struct expression *whole, uint64_t size)
{
	struct place place = {};
	uint64_t at = 0;

	for (size_t first = 0, end = 0; first < whole->count && at < size; first = ++end) {
		struct expression part = *whole;
		struct piece piece;

		while (end < whole->count && whole->steps[end].atom != DW_OP_piece)
			if (whole->steps[end++].atom == DW_OP_bit_piece)
				return place;
		part.steps += first;
		part.count = end - first;

		uint64_t length =
			MIN(end < whole->count ? whole->steps[end].number : size, size - at);

		if (piece_of(&part, &piece)) {
			piece.at = at;
			piece.size = MIN(piece.size, length);
			place_add(&place, piece);
		}
		at += length;
	}
	return place;
}

static bool read_constant(Dwarf_Attribute *attribute, uint64_t size, struct place *out)
{
	struct piece piece = { PIECE_CONSTANT, .size = MIN(size, WORD) };
	Dwarf_Block block;
	Dwarf_Word number;

	if (!dwarf_formudata(attribute, &number))
		piece.value = (int64_t)number;
	else if (dwarf_formblock(attribute, &block) || !constant_of_block(&block, &piece))
		return false;
	place_add(out, piece);
	return true;
}

static bool is_slot(const struct expression *expression)
{
	if (!expression->count || expression->count > 2 ||
	    (expression->count == 2 && expression->steps[1].atom != DW_OP_deref))
		return false;

	int base = base_of(expression);

	return base == ABI_FRAME_ADDRESS || base == ARCH_STACK_REGISTER ||
	       base == ARCH_FRAME_REGISTER;
}

static bool is_constant(const struct place *place)
{
	for (size_t i = 0; i < place->count; i++)
		if (place->pieces[i].kind != PIECE_CONSTANT &&
		    place->pieces[i].kind != PIECE_ADDRESS)
			return false;
	return place->count;
}

struct location location_at_entry(Dwarf_Die *function, Dwarf_Die *parameter, uint64_t entry,
				  uint64_t size)
{
	struct location location = {};
	Dwarf_Attribute attribute;
	struct expression expression = { &attribute, .frame_base = frame_base_of(function) };
	Dwarf_Addr base, start, end;

	if (dwarf_attr(parameter, DW_AT_const_value, &attribute) &&
	    read_constant(&attribute, size, &location.place))
		location.kind = LOCATION_CONSTANT;
	if (!dwarf_attr(parameter, DW_AT_location, &attribute))
		return location;
	location.kind = LOCATION_VARYING;
	/* An empty range counts: gcc gives one to a parameter that changes at once. */
	for (ptrdiff_t at = 0;
	     (at = dwarf_getlocations(&attribute, at, &base, &start, &end, &expression.steps,
				      &expression.count)) > 0;) {
		if (end == (Dwarf_Addr)-1 && is_slot(&expression))
			return (struct location){ LOCATION_IN_FRAME,
						  { .is_indirect = expression.count == 2 },
						  base_of(&expression),
						  .offset = (int64_t)expression.steps->number };
		if (start == entry || (start < entry && entry < end)) {
			location.place = place_of(&expression, size);
			break;
		}
	}
	if (is_constant(&location.place))
		location.kind = LOCATION_CONSTANT;
	return location;
}
