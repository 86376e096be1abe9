#include "binary/elf/absence.h"

#include <elf.h>

#include "binary/dwarf/debug_info.h"
#include "binary/elf/debug_file.h"
#include "binary/elf/linkage.h"
#include "binary/elf/symbols.h"
#include "binary/names/demangle.h"
#include "utils/text.h"

#define COMPRESSED_BY_ZSTD 2

static bool has_function(const struct absence_search *search, struct elf_file *file,
			 const char *last_part)
{
	struct symbols symbols;
	bool is_found = linkage_exports(file, search->name, &(struct export){}, 1);

	/* Looking further into a stripped library might mean a download. */
	if (is_found || (last_part == search->name && !debug_file_holds(file, DEBUG_SYMBOLS)))
		return is_found;
	symbols_load(file, search->symbol_directory, &symbols);
	for (size_t i = 0; !is_found && i < symbols.count; i++) {
		const struct symbol *symbol = &symbols.items[i];

		if (!symbol->is_function || !strstr(symbol->name, last_part))
			continue;

		auto_free char *name = demangle(symbol->name, DEMANGLE_SIMPLE);

		is_found = !strcmp(name ?: symbol->name, search->name);
	}
	symbols_free(&symbols);
	return is_found;
}

void absence_search_module(struct absence_search *search, struct elf_file *file, const char *path,
			   bool is_executable)
{
	const char *colon = strrchr(search->name, ':'),
		   *last_part = colon ? colon + 1 : search->name;

	if (search->explanation || search->is_in_executable)
		return;
	if (has_function(search, file, last_part)) {
		search->is_in_executable = is_executable;
		if (!is_executable)
			search->explanation =
				xasprintf("; it is in %s, and -P %s@%s traces it there",
					  path_base(path), search->name, path_base(path));
		return;
	}

	struct debug_info *info =
		is_executable ? debug_info_open(file, search->symbol_directory) : NULL;

	if (info && debug_info_has_inlined(info, last_part))
		search->explanation =
			xstrdup("; the compiler has inlined it everywhere, so nothing "
				"calls it: choose a caller, or mark it noinline");
	debug_info_close(info);
}

static bool is_packed_by_zstd(const struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".debug_info");
	struct cursor header =
		section && (section->flags & SHF_COMPRESSED)
			? cursor_over(section->data, section->data ? section->size : 0)
			: (struct cursor){};

	return cursor_uint(&header, sizeof(Elf64_Word)) == COMPRESSED_BY_ZSTD;
}

const char *absence_of_debug_info(struct elf_file *file, const char *symbol_directory)
{
	auto_elf_file struct elf_file *separate =
		debug_file_holds(file, DEBUG_DWARF)
			? NULL
			: debug_file_find(file, symbol_directory, DEBUG_DWARF);
	struct debug_info *info = debug_info_open(file, symbol_directory);
	const char *advice = DEBUG_INFO_ADVICE;

	if (debug_info_is_empty(info) && is_packed_by_zstd(separate ?: file))
		advice = "its DWARF is compressed with zstd, which this libdw cannot read: run "
			 "`objcopy --decompress-debug-sections` on it";
	else if (info && debug_info_lacks_split_unit(info))
		advice = "its DWARF is split, and the .dwo files are gone, or only in a .dwp that "
			 "this libdw cannot read: keep them, or build without -gsplit-dwarf";
	debug_info_close(info);
	return advice;
}
