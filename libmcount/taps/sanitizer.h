/*
 * sanitizer: gives a sanitizer's runtime the stacks that it would find untraced.
 *
 * It follows frame pointers, and so meets slots in place of callers.
 */
#pragma once

#include "arch/runtime.h"

/* For a return address, or one just past the start of an instruction that has faulted. */
uint64_t sanitizer_true_address(uint64_t address);

/* The function has no register to spare, so its hook comes with its last argument. */
static inline uint64_t sanitizer_pack(const struct arch_hook *hook, uint32_t depth)
{
	return (uint64_t)hook << 16 | MIN(depth, UINT16_MAX);
}

struct sanitizer_trace;

/* In place of BufferedStackTrace::UnwindFast(). */
void sanitizer_walk_frames(struct sanitizer_trace *trace, uint64_t pc, uint64_t frame, uint64_t top,
			   uint64_t bottom, uint64_t hook_and_depth);
