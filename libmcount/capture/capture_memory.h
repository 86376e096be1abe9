/* capture_memory: copies from any address of the program without faulting. */
#pragma once

#include "wire/capture.h"

/* Returns how much could be read. `stack` is the stack pointer, whose page is known to be there. */
size_t capture_copy_some(uint8_t *out, uint64_t address, size_t size, uint64_t stack);

static inline bool capture_copy(uint8_t *out, uint64_t address, size_t size, uint64_t stack)
{
	return capture_copy_some(out, address, size, stack) == size;
}

/* Up to a NUL, which is left out. A text that runs into unreadable memory counts as cut. */
enum capture_status capture_copy_string(uint8_t *out, uint64_t address, size_t limit,
					uint64_t stack, size_t *length);
