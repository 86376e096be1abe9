/*
 * pc_table: the table from which a Go program's runtime prints its stack traces (.gopclntab).
 *
 * Stripping leaves it in place. It has the same form since Go 1.18.
 */
#pragma once

#include "binary/go/pointers.h"

struct go_function {
	uint64_t address;
	uint64_t size;                     /* with the padding that follows it */
	const char *name;                  /* in the file */
	uint32_t unit, files_at, lines_at; /* for go_table_find_line() */
	bool is_assembly;
	bool is_special; /* it begins a stack, or switches to another */
};

struct go_table {
	VEC(struct go_function) functions; /* by address */
	uint64_t start, end;               /* of their code */
	struct cursor units, files, values;
	uint8_t instruction_unit;
};

/* Whether Go's toolchain has built the file, or a part of it. */
bool go_has_built(const struct elf_file *file);

/* Whether that was Go 1.17 or an older one. It is quick, and may miss one. */
bool go_is_too_old(const struct elf_file *file);

/* False, with the table empty, if the file has none that can be read. */
bool go_table_read(const struct go_pointers *pointers, struct go_table *out);
bool go_table_read_file(const struct elf_file *file, struct go_table *out);
void go_table_free(struct go_table *table);

/* The one that holds the address, or NULL. */
const struct go_function *go_table_find(const struct go_table *table, uint64_t address);

/* The path of the source file, or NULL. For inlined code it is that of the inlined function. */
const char *go_table_find_line(const struct go_table *table, uint64_t address, unsigned *line);
