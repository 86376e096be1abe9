/*
 * runtimes: the table of every struct runtime, and the questions that go to all of them.
 *
 * Taps are in patch/tap_table.h and signatures in signatures.h. All of this is safe in threads.
 */
#pragma once

#include "patch/runtimes/runtime.h"

/* It ends with NULL. Where two rows have an answer, the earlier one's counts. */
extern const struct runtime *const runtimes[];

#define runtimes_for_each(runtime)                                                                 \
	for (const struct runtime *const *row_ = runtimes, *(runtime); ((runtime) = *row_); row_++)

/* `symbols` is NULL unless they are loaded. */
static inline bool runtime_is_in(const struct runtime *runtime, const struct elf_file *file,
				 const struct symbols *symbols)
{
	return !runtime->is_in || runtime->is_in(file, symbols);
}

/* The reason that a runtime in this file gives, or NULL. */
const char *runtimes_refusal(const struct elf_file *file);

/* All zero for a name that no runtime knows. Stores the one that does in `owner`, unless NULL. */
struct runtime_call runtimes_find_call(const char *name, const struct runtime **owner);
