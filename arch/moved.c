#include "arch/arch.h"

uint64_t arch_moved_address(const struct arch_move *move, uint64_t original)
{
	if (original == move->entry && original != move->from)
		return move->to;
	for (size_t i = 0; i < move->mark_count; i++)
		if (move->from + move->marks[i].original == original)
			return move->to + move->marks[i].moved;
	return 0;
}
