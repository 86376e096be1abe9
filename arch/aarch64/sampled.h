/* sampled: aarch64's side of arch/sampled.h. Include that instead. */
#pragma once

#define ARCH_SAMPLED_MASK 0x1ffffffffULL
#define ARCH_SAMPLED_COLUMNS                                                                       \
	{                                                                                          \
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22,  \
			23, 24, 25, 26, 27, 28, 29, 30, 31, 32                                     \
	}
#define ARCH_PC_COLUMN 32
#define ARCH_SIGNAL_REGISTERS_AT 312
#define ARCH_PROBE_OPERANDS_ARE_BARE true

#define ARCH_PROBE_ROW(n) "x" #n " x" #n " w" #n " "
#define ARCH_PROBE_REGISTERS                                                                       \
	{                                                                                          \
		ARCH_PROBE_ROW(0), ARCH_PROBE_ROW(1), ARCH_PROBE_ROW(2), ARCH_PROBE_ROW(3),        \
			ARCH_PROBE_ROW(4), ARCH_PROBE_ROW(5), ARCH_PROBE_ROW(6),                   \
			ARCH_PROBE_ROW(7), ARCH_PROBE_ROW(8), ARCH_PROBE_ROW(9),                   \
			ARCH_PROBE_ROW(10), ARCH_PROBE_ROW(11), ARCH_PROBE_ROW(12),                \
			ARCH_PROBE_ROW(13), ARCH_PROBE_ROW(14), ARCH_PROBE_ROW(15),                \
			ARCH_PROBE_ROW(16), ARCH_PROBE_ROW(17), ARCH_PROBE_ROW(18),                \
			ARCH_PROBE_ROW(19), ARCH_PROBE_ROW(20), ARCH_PROBE_ROW(21),                \
			ARCH_PROBE_ROW(22), ARCH_PROBE_ROW(23), ARCH_PROBE_ROW(24),                \
			ARCH_PROBE_ROW(25), ARCH_PROBE_ROW(26), ARCH_PROBE_ROW(27),                \
			ARCH_PROBE_ROW(28), ARCH_PROBE_ROW(29), "lr x30 w30 ", "sp sp "            \
	}
