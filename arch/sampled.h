/* sampled: the registers that the kernel stores with a sample, or reads for a probe. */
#pragma once

#include "arch/arch.h"

/*
 * ARCH_SAMPLED_COLUMNS is the DWARF number of each register of the mask, from the lowest bit.
 * ARCH_SIGNAL_REGISTERS_AT is where a signal's frame has them by those numbers; 0 if CFI says that.
 */
#if defined(__x86_64__)
#define ARCH_SAMPLED_MASK 0xff01ffULL
#define ARCH_SAMPLED_COLUMNS                                                                       \
	{                                                                                          \
		0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15                           \
	}
#define ARCH_PC_COLUMN 16
#define ARCH_SIGNAL_REGISTERS_AT 0
#define ARCH_PROBE_OPERANDS_ARE_BARE false

/* For probes: the kernel's name for each register, then the assembler's. */
#define ARCH_PROBE_REGISTERS                                                                       \
	{                                                                                          \
		"ax rax eax ax al ", "bx rbx ebx bx bl ", "cx rcx ecx cx cl ",                     \
			"dx rdx edx dx dl ", "si rsi esi si sil ", "di rdi edi di dil ",           \
			"bp rbp ebp bp bpl ", "sp rsp esp sp spl ", "r8 r8 r8d r8w r8b ",          \
			"r9 r9 r9d r9w r9b ", "r10 r10 r10d r10w r10b ",                           \
			"r11 r11 r11d r11w r11b ", "r12 r12 r12d r12w r12b ",                      \
			"r13 r13 r13d r13w r13b ", "r14 r14 r14d r14w r14b ",                      \
			"r15 r15 r15d r15w r15b "                                                  \
	}
#else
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
#endif

#define ARCH_SAMPLED_COUNT (ARCH_PC_COLUMN + 1)
