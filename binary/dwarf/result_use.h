/*
 * result_use: whether a function still returns what its type says.
 *
 * An optimiser that sees every caller drops a result that none of them needs, and DWARF does not
 * show that. So this reads the callers' code: the result is real if one of them reads it.
 */
#pragma once

#include "arch/abi.h"
#include "binary/elf/symbols.h"

struct result_use;

/* Searches all of the file's code for calls. What it is given must outlive it. */
struct result_use *result_use_open(struct elf_file *file, const struct symbols *symbols,
				   struct arch_decoder *decoder);
void result_use_close(struct result_use *use);

/* Says whether the function at an address is declared to return something. */
typedef bool result_declared(void *context, uint64_t address);

bool result_use_proves(struct result_use *use, uint64_t function, const struct piece *result,
		       result_declared *is_declared, void *context);
