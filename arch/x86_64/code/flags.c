/* flags: what the instructions that prologues are made of do with the condition flags. */
#include "arch/x86_64/code/code.h"

#define ADD_WITH_CARRY 2
#define SUBTRACT_WITH_BORROW 3

static bool lies_in(unsigned opcode, unsigned first, unsigned last)
{
	return opcode >= first && opcode <= last;
}

/* add, or, adc, sbb, and, sub, xor and cmp, by their number. */
static enum flags_use use_of_arithmetic(unsigned operation)
{
	return operation == ADD_WITH_CARRY || operation == SUBTRACT_WITH_BORROW ? FLAGS_UNKNOWN
										: FLAGS_REPLACED;
}

static enum flags_use use_after_escape(unsigned opcode)
{
	if (opcode == 0x2e || opcode == 0x2f) /* ucomis, comis */
		return FLAGS_REPLACED;

	/* Moves and arithmetic of vectors, nop and endbr64, imul, movzx and movsx. */
	return lies_in(opcode, 0x10, 0x1f) || lies_in(opcode, 0x28, 0x2d) ||
			       lies_in(opcode, 0x50, 0x7f) || opcode == 0xaf ||
			       lies_in(opcode, 0xb6, 0xb7) || lies_in(opcode, 0xbe, 0xbf) ||
			       lies_in(opcode, 0xd1, 0xfe)
		       ? FLAGS_UNREAD
		       : FLAGS_UNKNOWN;
}

enum flags_use x86_flags_use(const uint8_t *code, const struct arch_instruction *instruction)
{
	const uint8_t *at = code + instruction->opcode_at;
	unsigned opcode = at[0], next = instruction->opcode_at + 1 < instruction->size ? at[1] : 0;
	unsigned extension = next >> 3 & 7;

	if (instruction->traits & TRAIT_VECTOR)
		return FLAGS_UNREAD;
	if (opcode == X86_OPCODE_ESCAPE)
		return use_after_escape(next);
	if (opcode < 0x40 && opcode % 8 < 6)
		return use_of_arithmetic(opcode / 8);
	if (opcode == 0x80 || opcode == 0x81 || opcode == 0x83)
		return use_of_arithmetic(extension);
	if (lies_in(opcode, 0x84, 0x85) || lies_in(opcode, 0xa8, 0xa9)) /* test */
		return FLAGS_REPLACED;
	if (lies_in(opcode, 0xf6, 0xf7)) /* test and neg; not, mul and div */
		return extension == 0 || extension == 3 ? FLAGS_REPLACED : FLAGS_UNREAD;
	if (lies_in(opcode, 0xc0, 0xc1) || lies_in(opcode, 0xd0, 0xd3)) /* shifts; rcl and rcr */
		return extension == 2 || extension == 3 ? FLAGS_UNKNOWN : FLAGS_UNREAD;

	/* push and pop, movsxd, imul, xchg, mov, lea, nop, sign extensions, inc and dec. */
	return lies_in(opcode, 0x50, 0x5f) || opcode == 0x63 || lies_in(opcode, 0x68, 0x6b) ||
			       lies_in(opcode, 0x86, 0x8b) || opcode == X86_OPCODE_LEA ||
			       lies_in(opcode, 0x90, 0x99) || lies_in(opcode, 0xb0, 0xbf) ||
			       lies_in(opcode, 0xc6, 0xc7) || opcode >= 0xfe
		       ? FLAGS_UNREAD
		       : FLAGS_UNKNOWN;
}
