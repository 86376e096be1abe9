/* source_lines: where functions are defined, from DWARF in the file or its debug file. */
#pragma once

#include "binary/elf_file.h"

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
