/*
 * signature: a function's parameters and result: their types, and where they are.
 *
 * A place is given only where it is certain. The convention decides for a function that must obey
 * it. For one that the compiler was free to change (a clone, LLVM's local functions, all of Rust)
 * the parameters' locations and the code itself decide. Not safe in threads.
 */
#pragma once

#include "arch/abi.h"
#include "binary/dwarf/type.h"
#include "binary/elf/symbols.h"
#include "utils/vec.h"

struct parameter {
	const struct type *type;
	const struct type *pointee; /* the struct that it points at, if that is worth showing */
	struct place place;
};

struct signature {
	struct parameter result;
	VEC(struct parameter) parameters;
};

static inline void signature_free(struct signature *signature)
{
	vec_free(&signature->parameters);
}

struct signatures;

/* NULL if there is no DWARF. The file and its symbols must outlive it. Its types die with it. */
struct signatures *signatures_open(struct elf_file *file, const struct symbols *symbols,
				   const char *directory);
void signatures_close(struct signatures *signatures);

bool signatures_find(struct signatures *signatures, uint64_t address, struct signature *out);

/* NULL if there is none. Of several, the one in the unit of the function at `near`. */
const struct type *signatures_find_enum(struct signatures *signatures, const char *name,
					uint64_t near);
