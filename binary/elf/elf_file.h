/*
 * elf_file: a 64-bit little-endian ELF file, mapped read-only, through libelf.
 *
 * Addresses are the file's own virtual addresses. Opening reads the headers only. Nothing in the
 * file is trusted, and a file without section headers works as far as its segments allow.
 * Everything returned lives until elf_file_close(). An open file may be read in threads.
 */
#pragma once

#include <errno.h>

#include "utils/cursor.h"
#include "utils/error.h"

struct arch_cpu;
struct elf_file;

struct elf_segment {
	uint64_t address, offset, file_size, memory_size;
	uint32_t flags; /* PF_R, PF_W, PF_X */
};

struct elf_section {
	const char *name;
	uint64_t address, size, flags;
	uint32_t type, link;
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
	const struct arch_cpu *cpu; /* NULL if it is not supported */
	uint64_t entry;
	uint64_t dynamic;     /* the address of the dynamic section, or 0 */
	uint64_t frame_index; /* the address of .eh_frame_hdr, or 0 */
	bool fixed_address;   /* ET_EXEC */
	bool has_text_relocations;
	bool is_32_bit; /* then it has no CPU, and no dynamic section */
};

/* The code of the error for a 32-bit file, and of no other. */
#define ELF_FILE_IS_32_BIT ENOEXEC

/* Errors name the cause: missing, a directory, not ELF, 32-bit, an object file, damaged. */
struct error *elf_file_open(const char *path, struct elf_file **out);
void elf_file_close(struct elf_file *file);

/* The same, but a 32-bit file is accepted, for its symbols and source lines. */
struct error *elf_file_open_for_names(const char *path, struct elf_file **out);

/* The same for a file of debug information, which may have the type of an object file. */
struct error *elf_file_open_debug(const char *path, struct elf_file **out);

/* The same for an image from malloc(), which it takes over even on failure. */
struct error *elf_file_open_image(const char *name, void *image, size_t size,
				  struct elf_file **out);

const struct elf_facts *elf_file_facts(const struct elf_file *file);

/* For a file that is run as a program. A loader has no interpreter either, but it has a soname. */
static inline bool elf_file_is_static(const struct elf_file *file)
{
	const struct elf_facts *facts = elf_file_facts(file);

	return facts->entry && !facts->interpreter && !facts->soname && !facts->needed_count;
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);

/* The content of the first note of this owner and type. Its `at` is NULL if there is none. */
struct cursor elf_file_note(const struct elf_file *file, const char *owner, uint32_t type);

/* What the host's loader adds to PROT_EXEC for this file, so that branches need landing pads. */
int elf_file_guard_protection(const struct elf_file *file);

/* How many of the file's bytes are in executable segments. */
uint64_t elf_file_code_size(const struct elf_file *file);

/* The file's bytes from `address` to the end of its segment; empty if there are none. */
struct cursor elf_file_bytes(const struct elf_file *file, uint64_t address);

/* The whole file. */
struct cursor elf_file_image(const struct elf_file *file);

/* The value of a DT_* entry of the dynamic section, or 0. */
uint64_t elf_file_dynamic(const struct elf_file *file, int64_t tag);

/* The text at `offset` in the dynamic string table, or "". */
const char *elf_file_dynamic_string(const struct elf_file *file, uint64_t offset);

/* libelf's handle, for libdw. */
struct Elf *elf_file_handle(const struct elf_file *file);

static inline void cleanup_elf_file(struct elf_file **file)
{
	elf_file_close(*file);
}

#define auto_elf_file __attribute__((cleanup(cleanup_elf_file)))
