/* constants: the numbers that code puts into registers, by which functions are recognised. */
#include "arch/aarch64/code/code.h"

#define IMMEDIATE_MASK 0x7fe00000U /* movz or movk of either width, with its shift */
#define SECOND_HALF 0x00200000U
#define MOVE_FROM_X0 0x2a0003e0U /* of either width */
#define EXTEND_FROM_W0 0x93407c00U

static bool moves(uint32_t word, uint32_t opcode, uint64_t half)
{
	return (word & IMMEDIATE_MASK) == opcode && a64_bits(word, 5, 16) == half;
}

static struct arch_value value_written(uint32_t word, struct arch_value first)
{
	uint32_t without_result = word - a64_rd(word);

	if ((word & IMMEDIATE_MASK) == A64_MOVZ)
		return (struct arch_value){ VALUE_IS_CONSTANT, a64_bits(word, 5, 16) };
	if ((without_result & ~A64_IS_64_BITS) == MOVE_FROM_X0 || without_result == EXTEND_FROM_W0)
		return first;
	return (struct arch_value){};
}

bool a64_follow_system_call(struct arch_decoder *decoder, const uint8_t *code, size_t size,
			    struct arch_system_call *call)
{
	uint32_t word = size >= A64_SIZE ? a64_word(code) : A64_NOP;
	uint64_t writes = a64_effects_of(word).writes;

	(void)decoder;
	if (word == A64_SVC)
		return true;
	if (writes & A64_BIT(A64_X8))
		call->number = value_written(word, call->first_argument);
	if (writes & A64_BIT(0))
		call->first_argument = value_written(word, call->first_argument);
	return false;
}

/* A value of 32 bits takes two instructions. */
bool a64_uses_constant(const uint8_t *code, size_t size, uint64_t value)
{
	bool has_low = false, has_high = false;

	for (size_t at = 0; at + A64_SIZE <= size; at += A64_SIZE) {
		has_low |= moves(a64_word(code + at), A64_MOVZ, value & UINT16_MAX);
		has_high |= moves(a64_word(code + at), A64_MOVK | SECOND_HALF, value >> 16);
	}
	return has_low && has_high;
}
