/* capture_memory: copies from any address of the program without faulting. */
#pragma once

#include "wire/capture.h"

/* `stack` is the program's stack pointer, whose page is known to be there. */
bool capture_copy(uint8_t *out, uint64_t address, size_t size, uint64_t stack);

/* Up to a NUL, which is left out. A text that runs into unreadable memory counts as cut. */
enum capture_status capture_copy_string(uint8_t *out, uint64_t address, size_t limit,
					uint64_t stack, size_t *length);
