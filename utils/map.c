#include "utils/map.h"

#include "utils/memory.h"

static size_t home_of(const struct map *map, uint64_t key)
{
	return (size_t)((key * 0x9e3779b97f4a7c15ULL) >> (64 - __builtin_ctzll(map->capacity)));
}

static struct map_entry *probe(const struct map *map, uint64_t key)
{
	size_t index = home_of(map, key);

	while (map->entries[index].used && map->entries[index].key != key)
		index = (index + 1) & (map->capacity - 1);
	return &map->entries[index];
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
	struct map_entry *entry = map->count ? probe(map, key) : NULL;

	return entry && entry->used ? &entry->value : NULL;
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 16;
	map->entries = xcalloc(map->capacity, sizeof(*map->entries));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.entries[i].used)
			*probe(map, old.entries[i].key) = old.entries[i];
	free(old.entries);
}

uint64_t *map_insert(struct map *map, uint64_t key)
{
	if (map->count * 2 >= map->capacity)
		grow(map);

	struct map_entry *entry = probe(map, key);

	if (!entry->used) {
		*entry = (struct map_entry){ .key = key, .used = true };
		map->count++;
	}
	return &entry->value;
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map_find(map, key))
		return;

	size_t mask = map->capacity - 1;
	size_t gap = (size_t)(probe(map, key) - map->entries);

	/* Pull back each later entry whose search would now stop at the gap. */
	for (size_t i = (gap + 1) & mask; map->entries[i].used; i = (i + 1) & mask) {
		if (((i - home_of(map, map->entries[i].key)) & mask) >= ((i - gap) & mask)) {
			map->entries[gap] = map->entries[i];
			gap = i;
		}
	}
	map->entries[gap].used = false;
	map->count--;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){};
}

/* FNV-1a. */
uint64_t hash_bytes(const void *data, size_t size)
{
	const uint8_t *bytes = data;
	uint64_t hash = 0xcbf29ce484222325ULL;

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ bytes[i]) * 0x100000001b3ULL;
	return hash;
}
