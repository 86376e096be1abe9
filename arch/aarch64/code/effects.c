/* effects: which registers an instruction reads and writes, by the Arm manual's encoding index. */
#include "arch/aarch64/code/code.h"

static bool has_bit(uint32_t word, unsigned bit)
{
	return word >> bit & 1;
}

static uint64_t general(unsigned number)
{
	return number == A64_SP ? 0 : A64_BIT(number);
}

static uint64_t vector(unsigned number)
{
	return A64_BIT(A64_VECTORS + number);
}

static unsigned third_source(uint32_t word)
{
	return a64_bits(word, 10, 5);
}

static struct a64_effects with_immediate(uint32_t word)
{
	uint64_t rd = general(a64_rd(word)), rn = general(a64_rn(word));
	unsigned operation = a64_bits(word, 29, 2);

	switch (a64_bits(word, 23, 3)) {
	case 2: /* add, sub */
	case 3:
		return (struct a64_effects){ A64_BIT(a64_rn(word)),
					     has_bit(word, 29) ? rd : A64_BIT(a64_rd(word)) };
	case 4: /* and, orr, eor, ands */
		return (struct a64_effects){ rn, operation == 3 ? rd : A64_BIT(a64_rd(word)) };
	case 5: /* movz, movk */
		return (struct a64_effects){ operation == 3 ? rd : 0, rd };
	case 6: /* bit fields */
		return (struct a64_effects){ rn | (operation == 1 ? rd : 0), rd };
	case 7: /* extr */
		return (struct a64_effects){ rn | general(a64_rm(word)), rd };
	default: /* adr */
		return (struct a64_effects){ 0, rd };
	}
}

static struct a64_effects with_registers(uint32_t word)
{
	uint64_t rd = general(a64_rd(word)), rn = general(a64_rn(word)), rm = general(a64_rm(word));

	if ((word & 0x1f200000) == 0x0b200000) /* add, with an extended register */
		return (struct a64_effects){ A64_BIT(a64_rn(word)) | rm,
					     has_bit(word, 29) ? rd : A64_BIT(a64_rd(word)) };
	if ((word & 0x1fe00000) == 0x1a400000) /* ccmp */
		return (struct a64_effects){ rn | (has_bit(word, 11) ? 0 : rm), 0 };
	if ((word & 0x5fe00000) == 0x5ac00000) /* of one source; pacia and the like update */
		return (struct a64_effects){ rn | (has_bit(word, 16) ? rd : 0), rd };
	if ((word & 0x1f000000) == 0x1b000000) /* madd */
		return (struct a64_effects){ rn | rm | general(third_source(word)), rd };
	return (struct a64_effects){ rn | rm, rd };
}

static struct a64_effects of_control(uint32_t word)
{
	uint64_t rt = general(a64_rd(word));
	uint64_t link = arch_flow_is_call(a64_flow_of(word)) ? A64_BIT(A64_LR) : 0;

	if ((word & 0x3c000000) == 0x34000000) /* cbz, tbz */
		return (struct a64_effects){ rt, 0 };
	if ((word & 0xfe000000) == 0xd6000000) /* br, blr, ret */
		return (struct a64_effects){ general(a64_rn(word)), link };
	if ((word & 0xffe0001f) == 0xd4000001) /* svc */
		return (struct a64_effects){ A64_BIT(A64_X8 + 1) - 1, A64_BIT(0) };
	if ((word & 0xffc00000) == 0xd5000000) /* mrs, or else msr and the hints */
		return has_bit(word, 21) ? (struct a64_effects){ 0, rt }
					 : (struct a64_effects){ rt, 0 };
	return (struct a64_effects){ 0, link };
}

static bool pair_access(uint32_t word, struct a64_access *out)
{
	unsigned width = a64_bits(word, 30, 2), mode = a64_bits(word, 23, 2);
	unsigned first = has_bit(word, 26) ? A64_VECTORS : 0;

	out->size = (uint8_t)(first ? 4 << width : width == 2 ? 8 : 4);
	out->count = 2;
	out->registers[1] = (uint8_t)(first + third_source(word));
	out->is_load = has_bit(word, 22);

	int32_t offset = (int32_t)a64_signed_bits(word, 15, 7) * out->size;

	out->offset = mode == 1 ? 0 : offset;
	out->writeback = mode & 1 ? offset : 0;
	return width != 3;
}

/* Leaves the offset out. False for a prefetch. */
static bool single_access(uint32_t word, struct a64_access *out)
{
	unsigned width = a64_bits(word, 30, 2), operation = a64_bits(word, 22, 2);
	bool is_vector = has_bit(word, 26);

	out->size = (uint8_t)(is_vector && operation >= 2 ? 16 : 1 << width);
	out->count = 1;
	out->is_load = is_vector ? operation & 1 : operation;
	return is_vector || width != 3 || operation != 2;
}

static struct a64_access registers_of_access(uint32_t word)
{
	return (struct a64_access){
		.base = (uint8_t)a64_rn(word),
		.registers = { (uint8_t)((has_bit(word, 26) ? A64_VECTORS : 0) + a64_rd(word)) },
	};
}

bool a64_access_of(uint32_t word, struct a64_access *out)
{
	*out = registers_of_access(word);
	if ((word & 0x3a000000) == 0x28000000)
		return pair_access(word, out);
	if ((word & 0x3a000000) != 0x38000000 || !single_access(word, out))
		return false;
	if (has_bit(word, 24)) {
		out->offset = (int32_t)a64_bits(word, 10, 12) * out->size;
		return true;
	}

	int32_t offset = (int32_t)a64_signed_bits(word, 12, 9);
	unsigned mode = a64_bits(word, 10, 2);

	out->offset = mode == 1 ? 0 : offset;
	out->writeback = mode & 1 ? offset : 0;
	return !has_bit(word, 21);
}

static struct a64_effects of_access(const struct a64_access *access)
{
	uint64_t base = A64_BIT(access->base), data = 0;

	for (size_t i = 0; i < access->count; i++)
		data |= access->registers[i] == A64_SP ? 0 : A64_BIT(access->registers[i]);
	return (struct a64_effects){ base | (access->is_load ? 0 : data),
				     (access->writeback ? base : 0) |
					     (access->is_load ? data : 0) };
}

static struct a64_effects of_exclusive(uint32_t word)
{
	uint64_t base = A64_BIT(a64_rn(word)), rt = general(a64_rd(word));
	uint64_t rs = general(a64_rm(word));

	if (has_bit(word, 21) && has_bit(word, 23)) /* cas */
		return (struct a64_effects){ base | rt | rs, rs };
	if (has_bit(word, 21) && !has_bit(word, 31)) /* casp */
		return (struct a64_effects){ base | rt * 3 | rs * 3, rs * 3 };
	rt |= general(third_source(word));
	return has_bit(word, 22) ? (struct a64_effects){ base, rt }
				 : (struct a64_effects){ base | rt, rs };
}

static struct a64_effects of_memory(uint32_t word)
{
	uint64_t base = A64_BIT(a64_rn(word)), rm = general(a64_rm(word));
	uint64_t rt = has_bit(word, 26) ? vector(a64_rd(word)) : general(a64_rd(word));
	struct a64_access access;

	if (a64_access_of(word, &access))
		return of_access(&access);
	if (a64_is_literal_load(word))
		return (struct a64_effects){ 0, a64_bits(word, 30, 2) == 3 ? 0 : rt };
	if ((word & 0x3f000000) == 0x08000000)
		return of_exclusive(word);
	if ((word & 0x3b200c00) == 0x38200000) /* atomic */
		return (struct a64_effects){ base | rm, rt };
	if ((word & 0x3b200c00) == 0x38200800) { /* at an index */
		struct a64_effects effects = single_access(word, &access)
						     ? of_access(&access)
						     : (struct a64_effects){ base, 0 };

		effects.reads |= rm;
		return effects;
	}
	if ((word & 0x3a000000) == 0x38000000) /* a prefetch, or ldraa */
		return (struct a64_effects){ base,
					     has_bit(word, 21) && !has_bit(word, 24) ? rt : 0 };

	/* Whole vectors, and the rarer extensions. */
	bool steps = has_bit(word, 26) && has_bit(word, 23);

	return (struct a64_effects){ base | (steps ? rm : 0) | (has_bit(word, 22) ? 0 : rt),
				     (steps ? base : 0) | (has_bit(word, 22) ? rt : 0) };
}

static struct a64_effects of_floating_point(uint32_t word)
{
	uint64_t vd = vector(a64_rd(word)), vn = vector(a64_rn(word)), vm = vector(a64_rm(word));
	struct a64_effects from_general = { general(a64_rn(word)), vd };
	struct a64_effects to_general = { vn, general(a64_rd(word)) };
	unsigned conversion = a64_bits(word, 16, 3);

	if ((word & 0x9fe08400) == 0x0e000400 && !has_bit(word, 29) && has_bit(word, 11))
		return has_bit(word, 13) ? to_general
					 : from_general; /* umov, or else dup and ins */
	if ((word & 0x9ff80400) == 0x0f000400)           /* movi */
		return (struct a64_effects){ 0, vd };
	if ((word & 0x5e000000) != 0x1e000000) /* of vectors */
		return (struct a64_effects){ vn | (has_bit(word, 21) && has_bit(word, 10) ? vm : 0),
					     vd };
	if (has_bit(word, 24)) /* fmadd */
		return (struct a64_effects){ vn | vm | vector(third_source(word)), vd };
	if (!has_bit(word, 21) || !a64_bits(word, 10, 6))
		return conversion == 2 || conversion == 3 || conversion == 7 ? from_general
									     : to_general;
	if (a64_bits(word, 10, 3) == 4) /* fmov of a constant */
		return (struct a64_effects){ 0, vd };
	if (a64_bits(word, 10, 4) == 8) /* fcmp */
		return (struct a64_effects){ vn | (has_bit(word, 3) ? 0 : vm), 0 };
	if (a64_bits(word, 10, 5) == 16) /* of one source */
		return (struct a64_effects){ vn, vd };
	return (struct a64_effects){ vn | vm, a64_bits(word, 10, 2) == 1 ? 0 : vd };
}

struct a64_effects a64_effects_of(uint32_t word)
{
	unsigned group = a64_bits(word, 25, 4);

	if ((group & 14) == 8)
		return with_immediate(word);
	if ((group & 14) == 10)
		return of_control(word);
	if ((group & 5) == 4)
		return of_memory(word);
	if ((group & 7) == 5)
		return with_registers(word);
	if ((group & 7) == 7)
		return of_floating_point(word);
	return (struct a64_effects){ 0, general(a64_rd(word)) | vector(a64_rd(word)) };
}

enum arch_flow a64_flow_of(uint32_t word)
{
	if (a64_is_b_or_bl(word))
		return has_bit(word, 31) ? FLOW_CALL : FLOW_JUMP;
	if ((word & 0xff00000e) == 0x5400000e) /* b.al */
		return FLOW_JUMP;
	if (a64_branch_field(word).count)
		return FLOW_BRANCH;
	if ((word & 0xfe9f0000) == A64_BR) {
		static const uint8_t flows[] = { FLOW_INDIRECT_JUMP, FLOW_INDIRECT_CALL,
						 FLOW_RETURN, FLOW_NEXT };

		return flows[a64_bits(word, 21, 2)];
	}
	if ((word & 0xffc0001f) == 0x5500001f) /* retaasppc */
		return FLOW_RETURN;
	if (word >> 16 == 0 || (word & 0xffe0001f) == 0xd4200000) /* udf, brk */
		return FLOW_TRAP;
	return FLOW_NEXT;
}
