/* image: one program from its exec on, in its process and in every fork of that. */
#pragma once

#include "binary/elf/ranges.h"
#include "recorder/sinks/catalog_writer.h"

#define NO_SESSION UINT32_MAX

struct image_map {
	struct module_file *module;
	uint64_t bias;
	uint32_t pid; /* of the process that loaded it */
};

/* What recorder/causes/lock_notes.c has looked up. */
struct image_locks {
	struct map places;  /* by return address; from 1 */
	struct map globals; /* the addresses of locks in modules */
	struct ranges
		memory; /* a value is 0 for private memory, or else identifies what is mapped */
};

struct image {
	uint32_t number;
	uint32_t session;    /* in the recording, once it has listed its modules */
	pid_t host_pid;      /* of its first process, as we see it */
	uint32_t own_pid;    /* as that sees itself */
	uint32_t parent_pid; /* of that process, or 0 if it is in another namespace */
	bool has_ended;
	size_t process_count;
	VEC(struct image_map) maps;
	struct image_locks locks;
};

void image_begin_session(struct image *image, struct catalog_writer *catalog,
			 const char *executable, uint64_t time);
void image_map(struct image *image, struct catalog_writer *catalog, struct image_map map,
	       uint64_t time);
void image_unmap(struct image *image, struct catalog_writer *catalog, struct image_map map,
		 uint64_t time);

/* What lies at an address of one of its processes, or NULL. */
const struct image_map *image_find_map(const struct image *image, uint32_t pid, uint64_t address);

void image_free(struct image *image);
