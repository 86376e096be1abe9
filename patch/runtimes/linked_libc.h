/*
 * linked_libc: tells a static program's own functions from those of libc and the C++ library, and
 * finds the calls from the one kind to the other.
 *
 * A linker places the program's objects before those that it takes from libraries, so the work is
 * to find that boundary. It needs symbols. Without them, every function is the program's own.
 */
#pragma once

#include "patch/runtimes/runtime.h"

void linked_libc_divide(const struct elf_file *file, struct frames *frames,
			const struct symbols *symbols, struct survey *survey);
