/*
 * symbols: the names of an ELF file's functions and variables.
 *
 * They come from .symtab or, for a stripped file, from .dynsym together with a debug link, a
 * build-id file, MiniDebugInfo or debuginfod. A separate file counts only if its build id matches.
 * Go's functions come from its own table.
 */
#pragma once

#include "binary/elf/elf_file.h"

struct symbol {
	uint64_t address, size;
	const char *name; /* mangled, without a version */
	bool is_function; /* STT_FUNC or STT_GNU_IFUNC; otherwise a variable or a label */
	bool is_exported; /* global or weak */
	bool is_weak;
	bool is_ifunc; /* the address is that of its resolver */
};

/*
 * Sorted by address. Of the names of one address, the one to show comes first: functions before the
 * rest, exported before local, then the fewest leading underscores, then the shortest, then by the
 * alphabet. A label is a global symbol in code that has neither a type nor, usually, a size.
 */
struct symbols {
	struct symbol *items;
	size_t count;
	struct symbols_storage *storage;
};

/* `directory` (--with-syms) is searched first, or is NULL. The names may point into `file`. */
void symbols_load(struct elf_file *file, const char *directory, struct symbols *out);

/*
 * The same for a module that is known only by the path it had and its build id (hex). False, with
 * `out` empty, if no file with that build id and a symbol table is found.
 */
bool symbols_load_by_build_id(const char *path, const char *build_id, const char *directory,
			      struct symbols *out);

/* Adds functions that were found in another way. Their names must outlive `symbols`. */
void symbols_add(struct symbols *symbols, const struct symbol *items, size_t count);

void symbols_free(struct symbols *symbols);

/* The first of the symbols that cover `address`, or NULL. One without a size covers a byte. */
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);

/* The first function of this name, an exported one before any other; or NULL. */
const struct symbol *symbols_find_function(const struct symbols *symbols, const char *name);

/* The function without a size that `address` follows, in the same section of code; or NULL. */
const struct symbol *symbols_find_unsized(const struct symbols *symbols,
					  const struct elf_file *file, uint64_t address);
