/* source_lines: where functions are defined, from DWARF or else from Go's own table. */
#pragma once

#include "binary/elf/elf_file.h"

struct source_lines;

/* NULL if there is no debug information. `directory` is as for symbols_load(). */
struct source_lines *source_lines_open(struct elf_file *file, const char *directory);
void source_lines_close(struct source_lines *lines);

/* The path is absolute where DWARF says enough, and lives until the next call. */
bool source_lines_find(struct source_lines *lines, uint64_t function_address, const char **path,
		       unsigned *line);

/* The same for the statement that any instruction belongs to, such as a call. */
bool source_lines_find_statement(struct source_lines *lines, uint64_t address, const char **path,
				 unsigned *line);

/* Where a function is, at some instruction: at its statement, or at the call of the one before. */
struct source_frame {
	const char *name;            /* mangled; NULL in the last frame, which a symbol names */
	const char *path;            /* or NULL */
	unsigned line;               /* 0 for code that belongs to no line */
	const char *definition_path; /* of the function, or NULL */
	unsigned definition_line;
};

/* The calls inlined at `address`, innermost first, then the function. Valid until the next call. */
const struct source_frame *source_lines_find_frames(struct source_lines *lines, uint64_t address,
						    size_t *count);
