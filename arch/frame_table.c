#include "arch/frame_table.h"

static uint8_t *add(uint8_t *out, const void *bytes, size_t size)
{
	return (uint8_t *)__builtin_memcpy(out, bytes, size) + size;
}

const void *frame_table_fill(struct arch_frame_table *table, uint64_t pc, uint64_t original,
			     unsigned pushed, uint8_t sp, uint8_t return_column)
{
	enum {
		DEF_CFA = 0x0c,
		VAL_EXPRESSION = 0x16,
		CONST8U = 0x0e,
		BREG0 = 0x70,
	};
	/* Version 1, "zRS" (a signal frame), factors 1 and -8, absolute addresses. */
	const uint8_t cie[24] = { 20, [8] = 1, 'z', 'R', 'S', 0, 1, 0x78, return_column, 1 };
	const uint32_t header[] = { 44, sizeof(cie) + 4 };
	const uint64_t range[] = { pc - 1, 2 }; /* LLVM wants an entry to start before the pc */

	/* The CFA is sp and a little, as for a slot. The return address is a constant. */
	const uint8_t cfa_rule[] = { 0, DEF_CFA, sp, (uint8_t)(pushed + 4) };
	const uint8_t sp_rule[] = { VAL_EXPRESSION, sp, 2, BREG0 + sp, (uint8_t)pushed };
	const uint8_t return_rule[] = { VAL_EXPRESSION, return_column, 9, CONST8U };
	uint8_t *out = table->bytes;

	*table = (struct arch_frame_table){};
	out = add(out, cie, sizeof(cie));
	out = add(out, header, sizeof(header));
	out = add(out, range, sizeof(range));
	out = add(out, cfa_rule, sizeof(cfa_rule));
	out = add(out, sp_rule, sizeof(sp_rule));
	out = add(out, return_rule, sizeof(return_rule));
	add(out, &original, sizeof(original));
	return table->bytes + sizeof(cie);
}
