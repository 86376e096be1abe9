/* cpu: the constants and inline functions for an x86-64 host. Include arch/arch.h instead. */
#pragma once

#include "arch/x86_64/abi_live.h"
#include "arch/x86_64/code/x86.h"
#include "arch/x86_64/sampled.h"
#include "utils/base.h"

#define ARCH_HOST x86_64_cpu
#define ARCH_NAME X86_NAME
#define ARCH_PAGE_SIZE 4096
#define ARCH_LARGEST_PAGE 4096

#define ARCH_MAX_INSTRUCTION X86_MAX_INSTRUCTION
#define ARCH_JUMP_REACH 0x7ff00000UL
#define ARCH_DATA_REACH ARCH_JUMP_REACH
#define ARCH_MOVED_ALIGNMENT 16
#define ARCH_CALL_PUSHES X86_CALL_PUSHES
#define ARCH_RESULT_REGISTER 0 /* rax */
#define ARCH_SYSTEM_CALL_SIZE 2

/* musl and glibc keep a thread's id between these offsets from its thread pointer. */
#define ARCH_THREAD_ID_PLACES                                                                      \
	{ 0x30, 0x40 },                                                                            \
	{                                                                                          \
		0x2c0, 0x300                                                                       \
	}

/* GNU_PROPERTY_X86_FEATURE_1_AND, and its bit for IBT. */
#define ARCH_GUARD_PROPERTY 0xc0000002
#define ARCH_GUARD_BIT 1

enum {
	ARCH_STACK_REGISTER = X86_RSP,
	ARCH_FRAME_REGISTER = X86_RBP,
};

/* At a function's entry and at its return alike, rsp points at the return address. */
struct arch_registers {
	uint64_t general[X86_GENERAL_REGISTERS]; /* by DWARF number */
};

static inline uint64_t arch_sp(const struct arch_registers *registers)
{
	return registers->general[X86_RSP];
}

static inline uint64_t *arch_return_address(struct arch_registers *registers)
{
	return (uint64_t *)registers->general[X86_RSP];
}

/* One of the first six integer arguments, from 0. */
static inline uint64_t *arch_argument(struct arch_registers *registers, unsigned index)
{
	static const uint8_t order[] = { X86_RDI, X86_RSI, X86_RDX, X86_RCX, X86_R8, X86_R9 };

	return &registers->general[order[index]];
}

/* Of a return address that was found on the stack. */
static inline uint64_t arch_plain_address(uint64_t address)
{
	return address;
}

static inline uint64_t arch_signed_address(uint64_t address, uint64_t sp, unsigned key)
{
	(void)sp, (void)key;
	return address;
}

static inline uint64_t arch_thread_pointer(void)
{
	uint64_t pointer;

	__asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
	return pointer;
}

static inline uint32_t arch_thread_word(int64_t offset)
{
	uint32_t word;

	__asm__ volatile("mov %%fs:(%1), %0" : "=r"(word) : "r"(offset));
	return word;
}

static inline uint64_t arch_ticks(void)
{
	return __builtin_ia32_rdtsc();
}

/* What the kernel calls the clock source that arch_ticks() reads. */
#define ARCH_TICKS_SOURCE "tsc"

static inline long arch_system_call(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

/* A compare-and-swap that a signal cannot split. Other threads can: it takes no bus lock. */
static inline bool arch_swap_if_same(volatile uint64_t *place, uint64_t expected, uint64_t desired)
{
	bool swapped;

	__asm__ volatile("cmpxchgq %3, %1"
			 : "=@ccz"(swapped), "+m"(*place), "+a"(expected)
			 : "r"(desired)
			 : "memory");
	return swapped;
}
