/*
 * elf_file: a 64-bit little-endian ELF file, mapped read-only, through libelf.
 *
 * Addresses are the file's own virtual addresses. Opening reads the headers only. Nothing in the
 * file is trusted, and a file without section headers works as far as its segments allow.
 * Everything returned lives until elf_file_close(). Only elf_file_bytes() is safe in threads.
 */
#pragma once

#include "utils/cursor.h"
#include "utils/error.h"

struct elf_file;

struct elf_segment {
	uint64_t address, offset, file_size, memory_size;
	uint32_t flags; /* PF_R, PF_W, PF_X */
};

struct elf_section {
	const char *name;
	uint64_t address, size, flags;
	uint32_t type;
	const uint8_t *data; /* NULL if the file holds none */
};

struct elf_facts {
	const char *path;        /* as opened */
	const char *build_id;    /* hex, or "" */
	const char *interpreter; /* NULL for a library or a static program */
	const char *soname;      /* or NULL */
	const char *const *needed;
	size_t needed_count;
	const struct elf_segment *segments; /* PT_LOAD, by address */
	size_t segment_count;
	const struct elf_section *sections;
	size_t section_count;
	uint64_t entry;
	uint16_t machine;   /* EM_* */
	bool fixed_address; /* ET_EXEC */
	bool has_text_relocations;
	bool is_go; /* built by the Go toolchain */
};

/* Errors name the cause: missing, a directory, not ELF, 32-bit, an object file, damaged. */
struct error *elf_file_open(const char *path, struct elf_file **out);
void elf_file_close(struct elf_file *file);

const struct elf_facts *elf_file_facts(const struct elf_file *file);
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);

/* The file's bytes from `address` to the end of its segment; empty if there are none. */
struct cursor elf_file_bytes(const struct elf_file *file, uint64_t address);
