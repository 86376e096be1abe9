/* sampled: x86-64's side of arch/sampled.h. Include that instead. */
#pragma once

#define ARCH_SAMPLED_MASK 0xff01ffULL
#define ARCH_SAMPLED_COLUMNS                                                                       \
	{                                                                                          \
		0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15                           \
	}
#define ARCH_PC_COLUMN 16
#define ARCH_SIGNAL_REGISTERS_AT 0
#define ARCH_PROBE_OPERANDS_ARE_BARE false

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
