#include "recorder/causes/places.h"

#include <elf.h>

#include "binary/process/address_space.h"
#include "recorder/image.h"

static void map_code(struct address_space *space, const struct elf_file *file, const char *path,
		     uint64_t inode, uint64_t bias)
{
	const struct elf_facts *facts = elf_file_facts(file);

	for (size_t i = 0; i < facts->segment_count; i++) {
		const struct elf_segment *segment = &facts->segments[i];
		uint64_t start = bias + segment->address;

		if (segment->flags & PF_X)
			address_space_map(
				space, &(struct mapped_range){ start, start + segment->memory_size,
							       segment->offset, inode, path,
							       .is_executable = true });
	}
}

struct address_space *places_open_space(struct places *places, const struct image *image,
					uint32_t pid)
{
	places->files = places->files ?: code_files_new(places->symbol_directory);

	struct address_space *space = address_space_new(
		places->files, pid == image->own_pid ? (uint32_t)image->host_pid : pid);

	/* Another fork may have loaded something else at the same address. */
	for (int takes_own = 0; takes_own < 2; takes_own++)
		vec_for_each(map, &image->maps)
			if ((map->pid == pid) == takes_own && module_file_is_unchanged(map->module))
				map_code(space, map->module->file, map->module->path,
					 map->module->status.st_ino, map->bias);
	return space;
}

void places_map_file(struct address_space *space, const char *path, uint64_t bias)
{
	auto_elf_file struct elf_file *file = NULL;
	struct stat status;

	error_free(elf_file_open(path, &file));
	if (file && !stat(path, &status))
		map_code(space, file, path, status.st_ino, bias);
}

uint32_t places_find(struct places *places, struct address_space *space, uint64_t address)
{
	struct named_code code = address_space_find(space, address);
	const struct stored_place place = { code.file, address - code.bias };
	uint64_t *id = map_insert(&places->ids, hash_bytes(&place, sizeof(place)));

	if (!*id) {
		code.module = code.module ?: MODULE_UNKNOWN;

		uint32_t module = catalog_code_module_id(places->catalog, &code);

		vec_push(&places->stored, place);
		*id = places->stored.count;
		catalog_entry(places->catalog, STORE_PLACE, FIELD_NUMBER(*id - 1),
			      FIELD_NUMBER(module), FIELD_NUMBER(place.address),
			      FIELD_NUMBER(code.symbol ? code.start : place.address),
			      FIELD_TEXT(code.symbol));
	}
	return (uint32_t)*id - 1;
}

void places_store_lines(struct places *places)
{
	vec_for_each(place, &places->stored) {
		struct source_lines *lines = place->file ? code_file_lines(place->file) : NULL;
		size_t count = 0;
		const struct source_frame *frames =
			lines ? source_lines_find_frames(lines, place->address, &count) : NULL;

		for (size_t i = 0; i < count; i++)
			catalog_entry(places->catalog, STORE_PLACE_LINE,
				      FIELD_NUMBER((uint64_t)(place - places->stored.items)),
				      FIELD_NUMBER(frames[i].line), FIELD_TEXT(frames[i].path),
				      FIELD_TEXT(frames[i].name));
	}
}

void places_free(struct places *places)
{
	code_files_free(places->files);
	map_free(&places->ids);
	vec_free(&places->stored);
}
