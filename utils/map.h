/* map: a hash table from 64-bit keys to 64-bit values. Zero is empty. */
#pragma once

#include "utils/base.h"

struct map_entry {
	uint64_t key, value;
	bool used;
};

struct map {
	struct map_entry *entries;
	size_t count, capacity;
};

/* The value's place, or NULL. It is valid until the map changes. */
uint64_t *map_find(const struct map *map, uint64_t key);

/* The value's place; a new key starts at 0. */
uint64_t *map_insert(struct map *map, uint64_t key);

void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

/* In no order. The map must not change meanwhile. */
#define map_for_each(entry, map)                                                                   \
	for (struct map_entry * (entry) = (map)->entries;                                          \
	     (entry) && (entry) < (map)->entries + (map)->capacity; (entry)++)                     \
		if ((entry)->used)

uint64_t hash_bytes(const void *data, size_t size);
