#include "recorder/image.h"

void image_begin_session(struct image *image, struct catalog_writer *catalog,
			 const char *executable, uint64_t time)
{
	image->session = catalog->session_count++;
	catalog_entry(catalog, STORE_SESSION, FIELD_NUMBER(image->session), FIELD_NUMBER(time),
		      FIELD_NUMBER(image->own_pid), FIELD_TEXT(executable));
}

static uint64_t start_of(const struct image_map *map)
{
	return map->bias + module_file_start(map->module);
}

static uint64_t end_of(const struct image_map *map)
{
	return map->bias + module_file_end(map->module);
}

void image_map(struct image *image, struct catalog_writer *catalog, struct image_map map,
	       uint64_t time)
{
	uint32_t module = catalog_module_id(catalog, map.module);

	catalog_entry(catalog, STORE_MAP, FIELD_NUMBER(time), FIELD_NUMBER(image->session),
		      FIELD_NUMBER(map.pid), FIELD_NUMBER(module), FIELD_NUMBER(map.bias),
		      FIELD_NUMBER(start_of(&map)), FIELD_NUMBER(end_of(&map)));

	/* A server's children may load the same library for ever. */
	vec_for_each(known, &image->maps) {
		if (known->module == map.module && known->bias == map.bias) {
			known->pid = map.pid;
			return;
		}
	}
	vec_push(&image->maps, map);
}

void image_unmap(struct image *image, struct catalog_writer *catalog, struct image_map map,
		 uint64_t time)
{
	size_t kept = 0;

	catalog_entry(catalog, STORE_UNMAP, FIELD_NUMBER(time), FIELD_NUMBER(image->session),
		      FIELD_NUMBER(map.pid), FIELD_NUMBER(start_of(&map)),
		      FIELD_NUMBER(end_of(&map)));
	vec_for_each(known, &image->maps)
		if (known->module != map.module || known->bias != map.bias || known->pid != map.pid)
			image->maps.items[kept++] = *known;
	image->maps.count = kept;
}

const struct image_map *image_find_map(const struct image *image, uint32_t pid, uint64_t address)
{
	const struct image_map *found = NULL;

	vec_for_each(map, &image->maps)
		if (address >= start_of(map) && address < end_of(map) &&
		    (!found || map->pid == pid))
			found = map;
	return found;
}

void image_free(struct image *image)
{
	vec_free(&image->maps);
	map_free(&image->locks.places);
	map_free(&image->locks.globals);
	vec_free(&image->locks.memory);
	free(image);
}
