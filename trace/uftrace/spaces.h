/*
 * spaces: maps the addresses in uftrace's data to modules and functions, for the importer.
 *
 * Each session has an address space, which grows with each dlopen.
 */
#pragma once

#include "trace/recording.h"
#include "trace/uftrace/tables.h"
#include "utils/map.h"

struct space_range {
	uint64_t start, end;
	uint64_t time; /* of dlopen, or 0 */
	uint32_t module;
};

struct space {
	VEC(struct space_range) ranges; /* from its map, and then from dlopen in time order */
	size_t first_late;
};

/* Where an address lies. Whatever is not known is NULL. */
struct address_place {
	struct tables *tables;
	const struct table_symbol *symbol;
	const struct space_range *range;
	uint64_t offset;
};

/* Zero is empty, but for the first three members. */
struct spaces {
	struct recording *recording;
	const struct recording_options *options;
	struct folder *folder;
	VEC(struct space) by_session;
	VEC(struct tables *) by_module; /* NULL for a stand-in */
	VEC(struct address_place) by_function;
	struct map modules;   /* by a hash of path and build id */
	struct map functions; /* by module and offset */
	struct map definers;  /* modules, by a hash of a symbol that they export */
};

/* Reads the map of the catalog's latest session. */
struct error *spaces_add_session(struct spaces *spaces);
void spaces_add_library(struct spaces *spaces, uint32_t session, uint64_t time, uint64_t base,
			const char *path);
void spaces_free(struct spaces *spaces);

struct address_place spaces_locate(const struct spaces *spaces, uint32_t session, uint64_t time,
				   uint64_t address);

/* The catalog's function for the address of a record, which it adds if need be. */
uint32_t spaces_function(struct spaces *spaces, uint32_t session, uint64_t time, uint64_t address);

/* The time of the first dlopen after `time`, from which an address may mean something else. */
uint64_t spaces_next_change(const struct spaces *spaces, uint32_t session, uint64_t time);

/* Fills the recording's idle_symbols. */
void spaces_list_symbols(const struct spaces *spaces);
