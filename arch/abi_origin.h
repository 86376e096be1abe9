/*
 * abi_origin: what each CPU's abi_flow.c shares.
 *
 * The origin of a byte says where it was at the entry: 0 if unknown, a byte of a register, or an
 * offset on the stack. Registers are numbered as in DWARF, with the vector ones from VECTORS on.
 */
#pragma once

#include "arch/abi.h"

enum {
	VECTORS = sizeof(struct arch_registers) / sizeof(uint64_t),
	NO_REGISTER = -1,
	REGISTER_BYTES = 16,
	FIRST_REGISTER_ORIGIN = 0x100,
	FIRST_STACK_ORIGIN = 0x1000,
	LONGEST_PROLOGUE = 200, /* instructions */
	LONGEST_SEARCH = 96,
	/* How far alignment moves the stack pointer is unknown: far from all else, then. */
	REALIGNMENT = 1 << 28,
};

static inline uint16_t register_origin(int number, size_t byte)
{
	return (uint16_t)(FIRST_REGISTER_ORIGIN + number * REGISTER_BYTES + (int)byte);
}

/* Of the byte that the first store to this place brought there, or the latest. */
uint16_t origin_in_frame(const struct abi_prologue *prologue, int64_t offset, bool latest);

/* `source` is the register that is stored, or NO_REGISTER. */
void origin_add_store(struct abi_prologue *prologue, struct abi_store store, int source);
