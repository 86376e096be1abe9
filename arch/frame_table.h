/* frame_table: an .eh_frame of one entry, made up while an unwinder waits for it. */
#pragma once

#include "utils/base.h"

struct arch_frame_table {
	_Alignas(8) uint8_t bytes[80];
};

/* For arch_describe_frame(). The last two are DWARF's numbers. */
const void *frame_table_fill(struct arch_frame_table *table, uint64_t pc, uint64_t original,
			     unsigned pushed, uint8_t sp, uint8_t return_column);
