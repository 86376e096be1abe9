/* pointers: reads and finds the pointers in a Go program's data, as they are once it is loaded. */
#pragma once

#include "binary/elf/elf_file.h"
#include "utils/map.h"
#include "utils/vec.h"

/* Addresses are the file's own. */
struct go_pointers {
	const struct elf_file *file;
	struct map relocated; /* the values that a loader writes, by their place */
};

struct go_places {
	uint64_t *items;
	size_t count, capacity;
};

struct go_pointers go_pointers_open(const struct elf_file *file);
void go_pointers_close(struct go_pointers *pointers);

/* 0 outside the file. */
uint64_t go_pointer_at(const struct go_pointers *pointers, uint64_t place);

/* Adds the places of the pointers to `address`. */
void go_pointers_find(const struct go_pointers *pointers, uint64_t address, struct go_places *out);

/* Adds the places in the file's data that hold these bytes. */
void go_find_bytes(const struct elf_file *file, const void *bytes, size_t size,
		   struct go_places *out);
