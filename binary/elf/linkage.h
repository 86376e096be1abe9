/* linkage: what an ELF file gives to and takes from the dynamic linker. Needs no sections. */
#pragma once

#include "binary/elf/elf_file.h"
#include "utils/map.h"
#include "utils/vec.h"

/* A GOT slot that the linker fills with the address of something that may be a function. */
struct import {
	uint64_t slot;
	const char *name; /* without a version */
};

struct imports {
	struct import *items;
	size_t count, capacity;
};

/* JUMP_SLOT and GLOB_DAT relocations of symbols that are not data, sorted by slot. */
void linkage_imports(struct elf_file *file, struct imports *out);

/* The GOT slot through which the file reaches a variable, or 0. */
uint64_t linkage_variable_slot(const struct elf_file *file, const char *name);

/* Whether the linker writes to this address, as to a pointer or to the copy of a variable. */
bool linkage_relocates(const struct elf_file *file, uint64_t address);

/* Adds the addend of each relocation of this type, by its address. A static file needs sections. */
void linkage_addends(const struct elf_file *file, uint32_t type, struct map *out);

/* The dynamic symbol table, as Elf64_Sym. */
struct cursor linkage_symbol_table(const struct elf_file *file);

/* Whether the file refers to this symbol without defining it. */
bool linkage_needs(const struct elf_file *file, const char *name);

struct export
{
	uint64_t address, size;
	bool is_ifunc; /* the address is the resolver's */
};

/*
 * Finds the functions exported under `name`, one for each version with the default first, through
 * the file's hash table. Returns how many it stored.
 */
size_t linkage_exports(const struct elf_file *file, const char *name, struct export *out,
		       size_t room);

/*
 * Visits every address of the file's own that may reach a pointer without the help of its code:
 * dynamic symbols, the addends of relocations (RELA and RELR), DT_INIT, DT_FINI, the entry point
 * and, in a file at a fixed address, every aligned word of its data. Repeats and addresses of
 * data may occur.
 */
void linkage_visit_pointers(struct elf_file *file, void (*visit)(void *context, uint64_t address),
			    void *context);
