#include "recorder/values/arguments_modules.h"

#include <inttypes.h>

#include "binary/dwarf/source_lines.h"
#include "utils/text.h"

struct known_module {
	struct symbols symbols;
	struct signatures *signatures;
	struct source_lines *lines;
	struct go_dynamic_types *go_types;
	bool tried_signatures, tried_lines, tried_go_types;
	VEC(char *) call_sites;
	struct map call_site_by_address; /* the position in `call_sites`, from 1 */
};

static struct known_module *module_of(struct known_modules *modules, struct elf_file *file)
{
	uint64_t *position = map_insert(&modules->by_file, (uintptr_t)file);

	if (!*position) {
		vec_push(&modules->all, xcalloc(1, sizeof(struct known_module)));
		*position = modules->all.count;
	}
	return modules->all.items[*position - 1];
}

const struct symbols *known_symbols(struct known_modules *modules, struct elf_file *file)
{
	struct known_module *module = module_of(modules, file);

	if (!module->symbols.storage)
		symbols_load(file, modules->symbol_directory, &module->symbols);
	return &module->symbols;
}

struct signatures *known_signatures(struct known_modules *modules, struct elf_file *file)
{
	struct known_module *module = module_of(modules, file);

	/* The symbols are loaded only if there is DWARF to go with them. */
	if (!module->tried_signatures)
		module->signatures =
			signatures_open(file, &module->symbols, modules->symbol_directory);
	module->tried_signatures = true;
	if (module->signatures)
		known_symbols(modules, file);
	return module->signatures;
}

struct go_dynamic_types *known_go_types(struct known_modules *modules, struct elf_file *file)
{
	struct known_module *module = module_of(modules, file);

	if (!module->tried_go_types)
		module->go_types = go_dynamic_types_open(file, known_symbols(modules, file));
	module->tried_go_types = true;
	return module->go_types;
}

static char *name_within(const struct known_modules *modules, const struct symbol *symbol,
			 uint64_t address)
{
	auto_free char *demangled = demangle(symbol->name, modules->style);
	const char *name = demangled ?: symbol->name;

	if (address == symbol->address)
		return xstrdup(name);
	return xasprintf("%s+%#" PRIx64, name, address - symbol->address);
}

const char *known_address_name(struct known_modules *modules, struct elf_file *file,
			       uint64_t address)
{
	const struct symbol *symbol = symbols_find(known_symbols(modules, file), address);

	free(modules->latest_name);
	modules->latest_name = symbol ? name_within(modules, symbol, address) : NULL;
	return modules->latest_name;
}

/* A call may be the last instruction of its line, or of its function. */
static char *describe_call_site(struct known_modules *modules, struct elf_file *file,
				uint64_t address)
{
	struct known_module *module = module_of(modules, file);
	const struct symbol *symbol = symbols_find(known_symbols(modules, file), address - 1);
	const char *path;
	unsigned line;

	if (!module->tried_lines)
		module->lines = source_lines_open(file, modules->symbol_directory);
	module->tried_lines = true;
	if (module->lines && source_lines_find_statement(module->lines, address - 1, &path, &line))
		return xasprintf("%s:%u", path, line);
	if (symbol)
		return name_within(modules, symbol, address);
	return xasprintf("%s+%#" PRIx64, path_base(elf_file_facts(file)->path), address);
}

const char *known_call_site(struct known_modules *modules, struct elf_file *file, uint64_t address)
{
	struct known_module *module = module_of(modules, file);
	uint64_t *position = map_insert(&module->call_site_by_address, address);

	if (!*position) {
		vec_push(&module->call_sites, describe_call_site(modules, file, address));
		*position = module->call_sites.count;
	}
	return module->call_sites.items[*position - 1];
}

void known_modules_free(struct known_modules *modules)
{
	vec_for_each(each, &modules->all) {
		struct known_module *module = *each;

		vec_for_each(text, &module->call_sites)
			free(*text);
		vec_free(&module->call_sites);
		map_free(&module->call_site_by_address);
		source_lines_close(module->lines);
		go_dynamic_types_close(module->go_types);
		signatures_close(module->signatures);
		symbols_free(&module->symbols);
		free(module);
	}
	vec_free(&modules->all);
	map_free(&modules->by_file);
	free(modules->latest_name);
}
