/* cpu: the constants and inline functions for an aarch64 host. Include arch/arch.h instead. */
#pragma once

#include "arch/aarch64/abi_live.h"
#include "arch/aarch64/code/a64.h"
#include "arch/aarch64/sampled.h"

#define ARCH_HOST aarch64_cpu
#define ARCH_NAME A64_NAME
#define ARCH_PAGE_SIZE 4096
#define ARCH_LARGEST_PAGE 65536

#define ARCH_MAX_INSTRUCTION A64_MAX_INSTRUCTION
#define ARCH_JUMP_REACH 0x7ff0000UL
#define ARCH_DATA_REACH 0xf0000000UL
#define ARCH_MOVED_ALIGNMENT A64_SIZE
#define ARCH_CALL_PUSHES 0
#define ARCH_RESULT_REGISTER 0
#define ARCH_SYSTEM_CALL_SIZE 4

/* musl and glibc keep a thread's id between these offsets from its thread pointer. */
#define ARCH_THREAD_ID_PLACES                                                                      \
	{ -0xc0, -0x90 },                                                                          \
	{                                                                                          \
		-0x840, -0x500                                                                     \
	}

/* GNU_PROPERTY_AARCH64_FEATURE_1_AND, and its bit for BTI. */
#define ARCH_GUARD_PROPERTY 0xc0000000
#define ARCH_GUARD_BIT 1

enum {
	ARCH_STACK_REGISTER = A64_SP,
	ARCH_FRAME_REGISTER = A64_FP,
};

/* At a function's entry and at its return alike, sp is the caller's. */
struct arch_registers {
	uint64_t general[A64_GENERAL_REGISTERS]; /* by DWARF number */
};

static inline uint64_t arch_sp(const struct arch_registers *registers)
{
	return registers->general[A64_SP];
}

static inline uint64_t *arch_return_address(struct arch_registers *registers)
{
	return &registers->general[A64_LR];
}

static inline uint64_t *arch_argument(struct arch_registers *registers, unsigned index)
{
	return &registers->general[index];
}

/* A saved return address may carry a signature. */
static inline uint64_t arch_plain_address(uint64_t address)
{
	register uint64_t link __asm__("x30") = address;

	__asm__("hint 7" : "+r"(link)); /* xpaclri */
	return link;
}

/* As a function that was entered with this sp would sign it. Key 1 is A, 2 is B and 0 is none. */
static inline uint64_t arch_signed_address(uint64_t address, uint64_t sp, unsigned key)
{
	register uint64_t pointer __asm__("x17") = address, modifier __asm__("x16") = sp;

	if (key == 1)
		__asm__("hint 8" : "+r"(pointer) : "r"(modifier)); /* pacia1716 */
	else if (key == 2)
		__asm__("hint 10" : "+r"(pointer) : "r"(modifier)); /* pacib1716 */
	return pointer;
}

static inline uint64_t arch_thread_pointer(void)
{
	return (uint64_t)__builtin_thread_pointer();
}

static inline uint32_t arch_thread_word(int64_t offset)
{
	return *(const volatile uint32_t *)(arch_thread_pointer() + (uint64_t)offset);
}

/* The isb keeps the counter from being read before earlier instructions are done. */
static inline uint64_t arch_ticks(void)
{
	uint64_t ticks;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

#define ARCH_TICKS_SOURCE "arch_sys_counter"

long arch_system_call(long number, long a, long b, long c, long d, long e, long f);

/* A signal clears the exclusive monitor, so this cannot be split. */
static inline bool arch_swap_if_same(volatile uint64_t *place, uint64_t expected, uint64_t desired)
{
	return __atomic_compare_exchange_n(place, &expected, desired, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED);
}
