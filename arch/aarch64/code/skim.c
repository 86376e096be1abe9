/* skim: the few traits of an instruction that a scan needs. */
#include "arch/aarch64/code/code.h"

#define LOOK_AHEAD 8 /* instructions between adrp and the one that completes its address */

static uint32_t word_at(const uint8_t *code, size_t room, size_t index)
{
	return (index + 1) * A64_SIZE <= room ? a64_word(code + index * A64_SIZE) : 0;
}

/* The body of a PLT entry counts as one instruction, a jump through a pointer. */
static bool skim_plt_entry(const uint8_t *code, size_t room, uint64_t page,
			   struct arch_instruction *out)
{
	uint32_t load = word_at(code, room, 1);
	uint64_t offset = a64_ldr_offset(load);
	uint32_t add = A64_ADD | (uint32_t)offset << 10 | A64_X16 << 5 | A64_X16;
	size_t last = word_at(code, room, 2) == add ? 3 : 2;

	if (a64_rd(a64_word(code)) != A64_X16 || !a64_is_ldr(load) || a64_rn(load) != A64_X16 ||
	    a64_rd(load) != A64_X17 || word_at(code, room, last) != (A64_BR | A64_X17 << 5))
		return false;
	out->size = (uint8_t)((last + 1) * A64_SIZE);
	out->flow = FLOW_INDIRECT_JUMP;
	out->traits = TRAIT_USES_TARGET;
	out->target = page + offset;
	return true;
}

static void complete_address(const uint8_t *code, size_t room, uint64_t page,
			     struct arch_instruction *out)
{
	unsigned base = a64_rd(a64_word(code));

	for (size_t i = 1; i <= LOOK_AHEAD; i++) {
		uint32_t word = word_at(code, room, i);

		if (a64_is_add(word) && a64_rn(word) == base) {
			out->traits |= TRAIT_TAKES_TARGET;
			out->target = page + a64_add_immediate(word);
			return;
		}
		if (arch_flow_ends(a64_flow_of(word)) ||
		    (a64_effects_of(word).writes & A64_BIT(base)))
			return;
	}
}

static uint16_t callee_saved_bit(unsigned number)
{
	return number >= A64_X19 && number < A64_FP ? (uint16_t)(1U << (number - A64_X19)) : 0;
}

static void describe_registers(uint32_t word, struct arch_instruction *out)
{
	struct a64_effects effects = a64_effects_of(word);
	struct a64_access access;
	bool saves = false;

	if (a64_access_of(word, &access)) {
		saves = !access.is_load && (access.base == A64_SP || access.base == A64_FP);
		out->relies_on = callee_saved_bit(access.base);
		for (size_t i = 0; !access.is_load && i < access.count; i++)
			out->saves |= callee_saved_bit(access.registers[i]);
	}
	if ((effects.reads & A64_BIT(A64_LR)) && !saves && out->flow == FLOW_NEXT)
		out->traits |= TRAIT_READS_LINK;
	if (effects.writes & A64_BIT(A64_LR))
		out->traits |= TRAIT_SETS_LINK;
}

bool a64_skim(const uint8_t *code, size_t room, uint64_t address, struct arch_instruction *out)
{
	if (room < A64_SIZE)
		return false;

	uint32_t word = a64_word(code);

	*out = (struct arch_instruction){ .size = A64_SIZE, .flow = a64_flow_of(word) };
	if (arch_flow_is_direct(out->flow)) {
		out->target = a64_target(word, address, a64_branch_field(word));
		out->traits = a64_is_b_or_bl(word) ? 0 : TRAIT_SHORT_REACH;
	} else if (a64_is_adr(word)) {
		out->target = a64_address_taken(word, address);
		out->traits = TRAIT_TAKES_TARGET;
	} else if (a64_is_adrp(word)) {
		if (skim_plt_entry(code, room, a64_address_taken(word, address), out))
			return true;
		complete_address(code, room, a64_address_taken(word, address), out);
	} else if (a64_is_literal_load(word)) {
		out->target = a64_target(word, address, A64_LITERAL_FIELD);
		out->traits = TRAIT_USES_TARGET;
	} else if (word == A64_NOP) {
		out->traits = TRAIT_FILLER;
	} else if (a64_is_bti(word) || a64_signs_link(word)) {
		out->traits = TRAIT_LANDING_PAD;
	} else if (word == A64_XPACLRI) {
		out->traits = TRAIT_READS_RETURN;
	}
	describe_registers(word, out);
	return true;
}
