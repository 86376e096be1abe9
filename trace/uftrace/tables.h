/*
 * tables: reads uftrace's files on one module, for the importer.
 *
 * The .sym file has its symbols, and the .dbg file their source lines and argument specs. Whatever
 * those lack is read from the module's own file, if its build id matches.
 */
#pragma once

#include "binary/dwarf/source_lines.h"
#include "binary/elf/symbols.h"
#include "trace/uftrace/files.h"
#include "utils/vec.h"

/* Offsets count from where the module starts in memory. */
struct table_symbol {
	uint64_t offset, size;
	const char *name; /* mangled */
	char type;        /* as in nm; P for an entry of the PLT */
};

struct table_details {
	uint64_t offset;
	const char *file, *arguments, *result; /* each may be NULL */
	uint32_t line;
};

struct tables {
	const char *path, *build_id, *symbol_directory;
	VEC(struct table_symbol) symbols;
	VEC(struct table_details) details;
	VEC(const char *) enums; /* in C's syntax */
	char *symbol_text, *debug_text;

	/* From the file itself, once they are needed. */
	bool has_sought_symbols, has_sought_lines;
	struct symbols own_symbols;
	struct elf_file *file;
	struct source_lines *lines;
};

/* The texts must outlive the tables. `symbol_directory` is searched first, or is NULL. */
void tables_load(struct tables *tables, struct folder *folder, const char *symbol_directory,
		 const char *path, const char *build_id);
void tables_free(struct tables *tables);

/* These give NULL if there is none. */
const struct table_symbol *tables_find(struct tables *tables, uint64_t offset);
const struct table_details *tables_details(const struct tables *tables,
					   const struct table_symbol *symbol);

/* From DWARF: where a function is defined or, if `is_statement`, where any instruction is. */
bool tables_find_line(struct tables *tables, uint64_t offset, bool is_statement, const char **file,
		      unsigned *line);

static inline bool table_symbol_is_function(const struct table_symbol *symbol)
{
	return strchr("TtwP", symbol->type);
}
