/*
 * places: stores the instructions that crashes and locks refer to (trace/place.h).
 *
 * Reading debug information may take seconds, so their source lines are stored at the end.
 */
#pragma once

#include "recorder/sinks/catalog_writer.h"

struct stored_place {
	struct code_file *file; /* or NULL */
	uint64_t address;
};

/* Zero, with a catalog, is empty. */
struct places {
	struct catalog_writer *catalog;
	const char *symbol_directory;
	struct code_files *files;
	struct map ids; /* by a hash of the file and the address; from 1 */
	VEC(struct stored_place) stored;
};

struct address_space;
struct image;

/* A new space with the modules that a process of the image has. It need not be alive. */
struct address_space *places_open_space(struct places *places, const struct image *image,
					uint32_t pid);

/* Adds a file that the image does not list. */
void places_map_file(struct address_space *space, const char *path, uint64_t bias);

/* The id of the instruction that `address` lies in. */
uint32_t places_find(struct places *places, struct address_space *space, uint64_t address);

void places_store_lines(struct places *places);
void places_free(struct places *places);
