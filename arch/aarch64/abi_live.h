/* abi_live: aarch64's side of arch/abi_live.h. Include that instead. */
#pragma once

#include "utils/base.h"

#define ABI_EXTENDED_SIZE 10

#define A64_STORE_VECTOR(number)                                                                   \
	case number:                                                                               \
		__asm__ volatile(".arch_extension fp\nstr q" #number ", [%0]"                      \
				 :                                                                 \
				 : "r"(out)                                                        \
				 : "memory");                                                      \
		break

static inline void abi_read_vector(unsigned number, void *out)
{
	switch (number % 8) {
		A64_STORE_VECTOR(0);
		A64_STORE_VECTOR(1);
		A64_STORE_VECTOR(2);
		A64_STORE_VECTOR(3);
		A64_STORE_VECTOR(4);
		A64_STORE_VECTOR(5);
		A64_STORE_VECTOR(6);
		A64_STORE_VECTOR(7);
	}
}

/* There is no floating-point stack. */
static inline bool abi_read_extended(unsigned number, uint8_t *out)
{
	(void)number;
	__builtin_memset(out, 0, ABI_EXTENDED_SIZE);
	return false;
}

/* No register tells it. */
static inline bool abi_read_cpu(uint32_t *cpu)
{
	*cpu = 0;
	return false;
}

/* Each counter has an instruction of its own, so they stand in a table. The last counts cycles. */
static inline uint64_t abi_read_counter(uint32_t index)
{
	uint64_t value;

	__asm__ volatile("adr %0, 1f; add %0, %0, %1, lsl 4; br %0\n"
			 "1:\n"
			 ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,"
			 "25,26,27,28,29,30\n"
			 "hint 36; mrs %0, pmevcntr\\n\\()_el0; b 2f; nop\n"
			 ".endr\n"
			 "hint 36; mrs %0, pmccntr_el0\n"
			 "2:"
			 : "=&r"(value)
			 : "r"((uint64_t)index % 32));
	return value;
}
