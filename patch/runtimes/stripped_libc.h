/*
 * stripped_libc: recognises, in a static program without symbols, the functions that need taps.
 *
 * libc's are known by the system call that each makes first, and an unwinder's by the constants
 * that it compares with. They get their usual names.
 */
#pragma once

#include "patch/runtimes/runtime.h"

void stripped_libc_name_functions(const struct elf_file *file, struct frames *frames,
				  struct symbols *symbols);
