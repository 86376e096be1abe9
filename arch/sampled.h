/* sampled: the registers that the kernel stores with a sample, so that its stack can be unwound. */
#pragma once

#include "arch/arch.h"

/* ARCH_SAMPLED_COLUMNS is the DWARF number of each register of the mask, from the lowest bit. */
#if defined(__x86_64__)
#define ARCH_SAMPLED_MASK 0xff01ffULL
#define ARCH_SAMPLED_COLUMNS                                                                       \
	{                                                                                          \
		0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15                           \
	}
#define ARCH_PC_COLUMN 16
#endif

#define ARCH_SAMPLED_COUNT (ARCH_PC_COLUMN + 1)
