/*
 * sampled: the registers that the kernel stores with a sample, or reads for a probe.
 *
 * The host's folder defines these, in its sampled.h:
 *
 *	ARCH_SAMPLED_MASK		perf's mask of the registers that unwinding needs
 *	ARCH_SAMPLED_COLUMNS		the DWARF number of each of those, from the lowest bit
 *	ARCH_PC_COLUMN			that of the pc, which is the highest
 *	ARCH_SIGNAL_REGISTERS_AT	where a signal's frame has them, in the order of those
 *					numbers; 0 if the frame has CFI
 *	ARCH_PROBE_REGISTERS		for each register, the kernel's name and the assembler's
 *	ARCH_PROBE_OPERANDS_ARE_BARE	whether a probe's operands are written without % and $
 */
#pragma once

#include "arch/arch.h"

#define ARCH_SAMPLED_COUNT (ARCH_PC_COLUMN + 1)
