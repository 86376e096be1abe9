#include "trace/naming.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "binary/dwarf/source_lines.h"
#include "binary/elf/debug_file.h"
#include "binary/elf/symbols.h"
#include "trace/namesakes.h"
#include "utils/log.h"
#include "utils/text.h"

static void complete_names(struct catalog *catalog, uint32_t id, const char *directory)
{
	const struct module *module = &catalog->modules.items[id];
	struct symbols symbols;

	if (!symbols_load_by_build_id(module->path, module->build_id, directory, &symbols)) {
		log_notice("%s has no symbols for %s with its build id (%s)", directory,
			   path_base(module->path), *module->build_id ? module->build_id : "none");
		return;
	}
	vec_for_each(function, &catalog->functions) {
		if (function->module != id || *function->symbol)
			continue;

		const struct symbol *symbol = symbols_find(&symbols, function->address);

		if (symbol)
			function->symbol = text_pool_add(&catalog->symbols, symbol->name);
	}
	symbols_free(&symbols);
}

static void complete_sources(struct catalog *catalog, uint32_t id, const char *directory)
{
	const struct module *module = &catalog->modules.items[id];
	auto_elf_file struct elf_file *file =
		debug_file_find_by_build_id(module->path, module->build_id, directory, DEBUG_DWARF);
	struct source_lines *lines = file ? source_lines_open(file, directory) : NULL;

	if (!lines)
		return;
	vec_for_each(function, &catalog->functions) {
		const char *path;
		unsigned line;

		if (function->module == id && !function->is_library_call && !function->is_inlined &&
		    source_lines_find(lines, function->address, &path, &line))
			function_set_source(function, path, line);
	}
	source_lines_close(lines);
}

void naming_complete(struct catalog *catalog, const struct recording_options *options)
{
	auto_free struct {
		bool is_used, lacks_names, has_sources;
	} *modules = xcalloc(catalog->modules.count + 1, sizeof(*modules));

	vec_for_each(function, &catalog->functions) {
		modules[function->module].is_used |= !function->is_library_call;
		modules[function->module].lacks_names |= !*function->symbol;
		modules[function->module].has_sources |= function_source(function)->path != NULL;
	}
	for (uint32_t id = 0; id < catalog->modules.count; id++) {
		if (options->symbol_directory && modules[id].lacks_names)
			complete_names(catalog, id, options->symbol_directory);
		if (options->wants_source && modules[id].is_used && !modules[id].has_sources)
			complete_sources(catalog, id, options->symbol_directory);
	}
}

char *naming_show(const char *symbol, const struct module *module, uint64_t address,
		  enum demangle_style style)
{
	if (!*symbol)
		return xasprintf("%s+0x%" PRIx64, path_base(module->path), address);

	char *demangled = demangle(symbol, style);

	return demangled ? demangled : xstrdup(symbol);
}

void naming_name(struct function *function, const struct module *module, enum demangle_style style)
{
	function_set_name(function,
			  naming_show(function->symbol, module, function->address, style));
	vec_for_each(alias, function_aliases(function)) {
		char *demangled = demangle(*alias, style);

		if (demangled)
			free(*alias);
		*alias = demangled ?: *alias;
	}
}

void naming_name_functions(struct catalog *catalog, enum demangle_style style, bool tells_apart)
{
	vec_for_each(function, &catalog->functions)
		naming_name(function, &catalog->modules.items[function->module], style);
	(tells_apart ? namesakes_tell_apart : namesakes_by_name)(catalog);
	vec_for_each(function, &catalog->functions) {
		struct function *namesake = &catalog->functions.items[function->namesake];

		namesake->mark = MAX(namesake->mark, function->mark);
	}
	vec_for_each(function, &catalog->functions)
		function->mark = catalog->functions.items[function->namesake].mark;
}

bool naming_is_system_source(const char *path)
{
	return text_starts_with(path, "/usr/include/") ||
	       !fnmatch("/usr/*-linux-gnu/include/*", path, 0) || /* a cross compiler's */
	       text_starts_with(path, "/usr/lib/") || text_starts_with(path, "/rustc/") ||
	       text_starts_with(path, "/rust/deps/") || strstr(path, "/lib/rustlib/src/") ||
	       text_starts_with(path, "/usr/src/rustc-") || strstr(path, "/include/c++/");
}

/* Inline functions from the system's and the compilers' headers say nothing of the build. */
static bool is_own_source(const char *path)
{
	return path && path[0] == '/' && !naming_is_system_source(path);
}

static size_t shared_directory_length(const char *path, size_t length, const char *other)
{
	size_t shared = 0;

	for (size_t i = 0; i < length && path[i] == other[i]; i++) {
		if (path[i] == '/')
			shared = i + 1;
	}
	return shared;
}

void naming_shorten_sources(struct catalog *catalog)
{
	auto_free struct {
		const char *path;
		size_t length;
	} *roots = xcalloc(catalog->modules.count + 1, sizeof(*roots));

	vec_for_each(function, &catalog->functions) {
		__typeof__(roots) root = &roots[function->module];

		if (!is_own_source(function_source(function)->path))
			continue;
		if (!root->path) {
			root->path = function_source(function)->path;
			root->length = strlen(root->path);
		}
		root->length = shared_directory_length(root->path, root->length,
						       function_source(function)->path);
	}
	vec_for_each(function, &catalog->functions) {
		if (is_own_source(function_source(function)->path) &&
		    roots[function->module].length > 1)
			function->extras->source.short_path += roots[function->module].length;
	}
}
