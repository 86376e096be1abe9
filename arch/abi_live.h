/*
 * abi_live: reads the registers that struct arch_registers does not hold. For libmcount's traced
 * path, which leaves vector and floating-point registers alone, so they have the program's values.
 *
 * The host's folder defines these, in its abi_live.h.
 */
#pragma once

#include "arch/arch.h"

// NOLINTBEGIN(readability-redundant-declaration)

/* 16 bytes of an argument register. */
static inline void abi_read_vector(unsigned number, void *out);

/* ABI_EXTENDED_SIZE bytes. False if the register is empty. */
static inline bool abi_read_extended(unsigned number, uint8_t *out);

/* False if it takes a system call. */
static inline bool abi_read_cpu(uint32_t *cpu);

/* A performance counter that the kernel has opened to this thread. */
static inline uint64_t abi_read_counter(uint32_t index);

// NOLINTEND(readability-redundant-declaration)
