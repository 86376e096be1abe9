/*
 * debug_file: finds the separate file that holds a module's symbols or DWARF.
 *
 * The places, in order: the user's directory, the debug link (beside the module, in .debug/, under
 * /usr/lib/debug), the system's build-id files, and debuginfod if DEBUGINFOD_URLS is set and the
 * module is stripped. A file counts only if its build id matches or, where the module has none,
 * the checksum in the debug link does.
 */
#pragma once

#include "binary/elf/elf_file.h"

enum debug_content {
	DEBUG_SYMBOLS,
	DEBUG_DWARF,
};

bool debug_file_holds(const struct elf_file *file, enum debug_content content);

/* These give a file for the caller to close, or NULL. `directory` may be NULL. */
struct elf_file *debug_file_find(const struct elf_file *module, const char *directory,
				 enum debug_content content);

/* For a file that is not at hand. What lies at `path` counts too, if it matches. */
struct elf_file *debug_file_find_by_build_id(const char *path, const char *build_id,
					     const char *directory, enum debug_content content);

/* The compressed symbol table inside the module (MiniDebugInfo). */
struct elf_file *debug_file_unpack_embedded(const struct elf_file *module);
