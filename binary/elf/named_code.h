/* named_code: the answer to "what is at this address?", whoever gives it. */
#pragma once

#include <string.h>

#include "utils/base.h"

#define MODULE_KERNEL "[kernel]"
#define MODULE_JIT "[jit]"
#define MODULE_UNKNOWN "[unknown]"

/* The kernel itself, or one of its modules: "[kernel:ext4]". */
static inline bool module_is_kernel(const char *module)
{
	return module && !strncmp(module, MODULE_KERNEL, strlen(MODULE_KERNEL) - 1);
}

struct code_file;

/* Texts are raw, and valid until the next question to whoever answered. */
struct named_code {
	const char *module;     /* a path, or a name in brackets; NULL if nothing is known */
	const char *symbol;     /* mangled; "" for a function without a name; NULL for none */
	uint64_t start, size;   /* of the symbol, in the module's own addresses */
	uint64_t bias;          /* added to those, it gives the addresses that were asked for */
	struct code_file *file; /* or NULL */
};
