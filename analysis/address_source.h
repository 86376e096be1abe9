/*
 * address_source: finds the function and the source lines of an address.
 *
 * The addresses are those of one ELF file, one running process, one recording or the kernel.
 */
#pragma once

#include "binary/dwarf/source_lines.h"
#include "binary/elf/named_code.h"

/* Exactly one of the first four must be set. */
struct address_source_options {
	const char *elf_path;
	unsigned pid;
	const char *recording;
	bool of_kernel;
	const char *symbol_directory; /* or NULL */
};

/* Its pointers are valid until the next lookup. `code.symbol` is NULL if nothing is known. */
struct address_facts {
	uint64_t address;
	struct named_code code;
	const struct source_frame *frames; /* innermost first */
	size_t frame_count;
};

struct address_source;

struct error *address_source_open(const struct address_source_options *options,
				  struct address_source **out);
void address_source_close(struct address_source *source);

struct address_facts address_source_find(struct address_source *source, uint64_t address);

/* Whether the source is an ELF file, whose addresses are not those of a running program. */
bool address_source_is_file(const struct address_source *source);

/*
 * For a source that is a file: looks up `offset` bytes past an exported symbol, or past the file's
 * start if `symbol` is empty. If `path` has another base name than the source, that file is used.
 */
struct address_facts address_source_find_offset(struct address_source *source, const char *path,
						const char *symbol, uint64_t offset);
