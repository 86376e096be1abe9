/* arguments_modules: each module's symbols and DWARF, loaded when they are first needed. */
#pragma once

#include "binary/dwarf/signature.h"
#include "binary/go/dynamic_types.h"
#include "binary/names/demangle.h"
#include "utils/map.h"

/* Zero is empty. */
struct known_modules {
	const char *symbol_directory;
	enum demangle_style style;
	char *latest_name;
	VEC(struct known_module *) all;
	struct map by_file; /* the position in `all`, from 1 */
};

const struct symbols *known_symbols(struct known_modules *modules, struct elf_file *file);

/* NULL without DWARF. */
struct signatures *known_signatures(struct known_modules *modules, struct elf_file *file);

/* NULL unless it is a Go program with symbols. */
struct go_dynamic_types *known_go_types(struct known_modules *modules, struct elf_file *file);

/* Addresses are the file's own, and names are as shown. */

/* The symbol that covers an address, with +0xOFFSET past its start, or NULL. Until the next call.
 */
const char *known_address_name(struct known_modules *modules, struct elf_file *file,
			       uint64_t address);

/* FILE:LINE of the call that returns to an address, else FUNCTION+0xOFFSET, else MODULE+0xADDRESS.
 */
const char *known_call_site(struct known_modules *modules, struct elf_file *file, uint64_t address);

void known_modules_free(struct known_modules *modules);
