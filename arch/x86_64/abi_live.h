/* abi_live: x86-64's side of arch/abi_live.h. Include that instead. */
#pragma once

#include "utils/base.h"

#define ABI_EXTENDED_SIZE 10

#define X86_STORE_VECTOR(number)                                                                   \
	case number:                                                                               \
		__asm__ volatile("movups %%xmm" #number ", (%0)" : : "r"(out) : "memory");         \
		break

static inline void abi_read_vector(unsigned number, void *out)
{
	switch (number % 8) {
		X86_STORE_VECTOR(0);
		X86_STORE_VECTOR(1);
		X86_STORE_VECTOR(2);
		X86_STORE_VECTOR(3);
		X86_STORE_VECTOR(4);
		X86_STORE_VECTOR(5);
		X86_STORE_VECTOR(6);
		X86_STORE_VECTOR(7);
	}
}

/* Any other way to store an x87 register changes the status word, or raises an exception. */
static inline bool abi_read_extended(unsigned number, uint8_t *out)
{
	struct {
		uint16_t control, status;
		uint8_t in_use; /* a bit for each physical register */
		uint8_t others[27];
		uint8_t stack[8][16];
		uint8_t vectors[352];
	} state __attribute__((aligned(16)));

	__asm__ volatile("fxsave %0" : "=m"(state));

	unsigned top = state.status >> 11;

	__builtin_memcpy(out, state.stack[number % 8], ABI_EXTENDED_SIZE);
	return (state.in_use >> (top + number) % 8) & 1;
}

/* The kernel keeps the CPU's number in the limit of a segment, for the vDSO. */
static inline bool abi_read_cpu(uint32_t *cpu)
{
	uint32_t limit = 0;
	bool is_valid;

	__asm__ volatile("lsl %2, %0" : "+r"(limit), "=@ccz"(is_valid) : "r"(0x7b));
	*cpu = limit & 0xfff;
	return is_valid;
}

static inline uint64_t abi_read_counter(uint32_t index)
{
	uint32_t low, high;

	__asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index));
	return (uint64_t)high << 32 | low;
}
