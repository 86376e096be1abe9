/*
 * code_file: an ELF file that is asked about its addresses. Each table is read at its first use.
 *
 * A function without a symbol is still found, by its entry in .eh_frame. Not safe in threads.
 */
#pragma once

#include "binary/dwarf/source_lines.h"
#include "binary/elf/named_code.h"

/* Takes over `file`. `path` is the name to show; `directory` is as for symbols_load(). */
struct code_file *code_file_new(struct elf_file *file, const char *path, const char *directory);
void code_file_free(struct code_file *code);

struct elf_file *code_file_elf(const struct code_file *code);
const char *code_file_path(const struct code_file *code);

struct named_code code_file_find(struct code_file *code, uint64_t address);

/* NULL if there is no debug information. */
struct source_lines *code_file_lines(struct code_file *code);

struct unwind_rules *code_file_unwind_rules(struct code_file *code);
