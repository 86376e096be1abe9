#include "trace/inlined_functions.h"

#include "binary/elf/debug_file.h"
#include "trace/naming.h"
#include "utils/text.h"

#define NAMELESS "[inlined]"
#define RUST_HASH_LENGTH strlen("17h0123456789abcdefE")

static uint32_t module_of(const struct catalog *catalog, const struct sampled_address *address)
{
	return catalog->functions.items[address->function].module;
}

static void read_lines(struct catalog *catalog, uint32_t id, const char *directory)
{
	const struct module *module = &catalog->modules.items[id];
	auto_elf_file struct elf_file *file =
		debug_file_find_by_build_id(module->path, module->build_id, directory, DEBUG_DWARF);
	struct source_lines *lines = file ? source_lines_open(file, directory) : NULL;

	if (!lines)
		return;
	vec_for_each(address, &catalog->sampled.all) {
		if (module_of(catalog, address) != id)
			continue;

		size_t count;
		const struct source_frame *frames =
			source_lines_find_frames(lines, address->address, &count);

		for (size_t i = 0; frames[count - 1].path && i < count; i++)
			sampled_addresses_add_line(&catalog->sampled, address, frames[i]);
	}
	source_lines_close(lines);
}

static void read_missing_lines(struct catalog *catalog, const char *directory)
{
	auto_free struct {
		bool is_sampled, has_lines;
	} *modules = xcalloc(catalog->modules.count + 1, sizeof(*modules));

	vec_for_each(address, &catalog->sampled.all) {
		modules[module_of(catalog, address)].is_sampled = true;
		modules[module_of(catalog, address)].has_lines |= address->line_count > 0;
	}
	for (uint32_t id = 0; id < catalog->modules.count; id++) {
		if (modules[id].is_sampled && !modules[id].has_lines)
			read_lines(catalog, id, directory);
	}
}

/* Instances of a generic Rust function differ only in a hash, which tells a reader nothing. */
static size_t length_without_hash(const char *symbol)
{
	size_t length = strlen(symbol);
	bool has_hash = text_starts_with(symbol, "_ZN") && length > RUST_HASH_LENGTH &&
			text_starts_with(symbol + length - RUST_HASH_LENGTH, "17h");

	return has_hash ? length - RUST_HASH_LENGTH : length;
}

static uint32_t find_or_add(struct catalog *catalog, struct map *ids,
			    const struct sampled_address *address, const struct source_frame *frame)
{
	const char *symbol = frame->name ?: NAMELESS;
	const uint64_t key[] = { hash_bytes(symbol, length_without_hash(symbol)),
				 (uint64_t)frame->definition_path, frame->definition_line,
				 module_of(catalog, address) };
	uint64_t *id = map_insert(ids, hash_bytes(key, sizeof(key)));

	if (!*id) {
		*id = 1 + catalog_add_function(catalog, module_of(catalog, address),
					       address->address, symbol);
		vec_last(&catalog->functions).is_inlined = true;
	}
	return (uint32_t)*id - 1;
}

static bool is_program_line(const struct sampled_line *line)
{
	return line->source.path && !naming_is_system_source(line->source.path);
}

static void complete(struct catalog *catalog, struct map *ids,
		     const struct sampled_address *address)
{
	struct sampled_line *lines = &catalog->sampled.lines.items[address->first_line];
	bool lies_in_program_line = false;

	for (size_t i = address->line_count; i-- > 0;) {
		const struct source_frame *source = &lines[i].source;

		if (i + 1 < address->line_count) {
			lines[i].function = find_or_add(catalog, ids, address, source);
			lines[i].counts_for_caller = !source->path || (lies_in_program_line &&
								       !is_program_line(&lines[i]));
		}
		lies_in_program_line |= is_program_line(&lines[i]);

		struct function *function = &catalog->functions.items[lines[i].function];

		if (source->definition_path && !function_source(function)->path)
			function_set_source(function, source->definition_path,
					    source->definition_line);
	}
}

void inlined_functions_add(struct catalog *catalog, const char *directory)
{
	struct map ids = {};

	read_missing_lines(catalog, directory);
	vec_for_each(address, &catalog->sampled.all) {
		if (address->line_count)
			complete(catalog, &ids, address);
	}
	catalog->sampled.has_inlined_functions = true;
	map_free(&ids);
}
