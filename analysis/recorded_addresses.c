#include "analysis/recorded_addresses.h"

#include "binary/elf/code_file.h"
#include "binary/elf/debug_file.h"
#include "binary/elf/ranges.h"
#include "utils/sort.h"

struct known_module {
	struct ranges functions; /* a value is a function's id */
	struct code_file *file;
	bool has_sought_file;
};

struct recorded_addresses {
	const struct catalog *catalog;
	const char *directory;
	struct ranges mappings; /* the origin is the bias, the value a module's id */
	struct known_module *modules;
};

struct ranked_range {
	uint64_t rank; /* the highest wins */
	struct range range;
};

static void add_functions(struct recorded_addresses *addresses)
{
	const struct catalog *catalog = addresses->catalog;
	auto_vec struct ranges sorted = {};

	vec_for_each(function, &catalog->functions)
		vec_push(&sorted, { function->address, function->address + MAX(function->size, 1),
				    .value = (uint64_t)(function - catalog->functions.items) });
	sort_by_leading_key(sorted.items, sorted.count, sizeof(struct range));
	vec_for_each(range, &sorted) {
		const struct function *function = &catalog->functions.items[range->value];

		ranges_put(&addresses->modules[function->module].functions, *range);
		/* The kernel's and generated code have no mappings: they lie where they say. */
		if (function->size && !catalog->modules.items[function->module].mappings.count &&
		    *catalog->modules.items[function->module].path == '[')
			ranges_put(&addresses->mappings,
				   (struct range){ range->start, range->end, 0, function->module });
	}
}

static void add_mappings(struct recorded_addresses *addresses)
{
	const struct catalog *catalog = addresses->catalog;
	auto_vec VEC(struct ranked_range) ranked = {};

	for (uint32_t id = 0; id < catalog->modules.count; id++)
		vec_for_each(mapping, &catalog->modules.items[id].mappings)
			vec_push(&ranked, { mapping->time | (uint64_t)!mapping->session << 63,
					    { mapping->start, mapping->end, mapping->bias, id } });
	sort_by_leading_key(ranked.items, ranked.count, sizeof(*ranked.items));
	vec_for_each(each, &ranked)
		ranges_put(&addresses->mappings, each->range);
}

struct recorded_addresses *recorded_addresses_new(const struct catalog *catalog,
						  const char *directory)
{
	struct recorded_addresses *addresses = xcalloc(1, sizeof(*addresses));

	addresses->catalog = catalog;
	addresses->directory = directory;
	addresses->modules = xcalloc(catalog->modules.count + 1, sizeof(*addresses->modules));
	add_functions(addresses);
	add_mappings(addresses);
	return addresses;
}

void recorded_addresses_free(struct recorded_addresses *addresses)
{
	if (!addresses)
		return;
	for (size_t id = 0; id < addresses->catalog->modules.count; id++) {
		vec_free(&addresses->modules[id].functions);
		code_file_free(addresses->modules[id].file);
	}
	free(addresses->modules);
	vec_free(&addresses->mappings);
	free(addresses);
}

static struct code_file *open_module(const struct module *module, const char *directory)
{
	struct elf_file *file = NULL;

	error_free(elf_file_open_for_names(module->path, &file));
	if (!file || !*module->build_id ||
	    strcmp(elf_file_facts(file)->build_id, module->build_id) != 0) {
		elf_file_close(file);
		file = debug_file_find_by_build_id(module->path, module->build_id, directory,
						   DEBUG_SYMBOLS);
	}
	return file ? code_file_new(file, module->path, directory) : NULL;
}

struct named_code recorded_addresses_find(struct recorded_addresses *addresses, uint64_t address)
{
	const struct range *mapping = ranges_find(&addresses->mappings, address);

	if (!mapping)
		return (struct named_code){};

	const struct module *module = &addresses->catalog->modules.items[mapping->value];
	struct known_module *known = &addresses->modules[mapping->value];
	struct named_code found = { .module = module->path };

	address -= mapping->origin;
	if (!known->has_sought_file)
		known->file = open_module(module, addresses->directory);
	known->has_sought_file = true;
	if (known->file)
		found = code_file_find(known->file, address);
	found.bias = mapping->origin;

	const struct range *range = ranges_find(&known->functions, address);

	if (range && !(found.symbol && *found.symbol)) {
		const struct function *function =
			&addresses->catalog->functions.items[range->value];

		found.symbol = function->symbol;
		found.start = function->address;
		found.size = function->size;
	}
	return found;
}
