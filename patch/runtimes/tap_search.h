/* tap_search: finds a runtime's functions in one module. For tap_table and the runtimes' files. */
#pragma once

#include "patch/runtimes/runtime.h"

struct tap_site {
	uint64_t address;
	uint64_t companion; /* this and the next are as in struct plan_patch */
	int16_t neighbour;
	uint8_t tap; /* this and the next are as in struct runtime_tap */
	bool has_true_end;
};

struct tap_sites {
	struct tap_site *items;
	size_t count, capacity;
};

struct tap_search {
	const struct elf_file *file;
	const struct symbols *symbols; /* NULL unless they are loaded */
	bool taps_exit;                /* the recorder wants TAP_EXIT */
	struct tap_sites *sites;
	bool taps_locks; /* it wants TAP_LOCK */
};

/* The address of an exported function or, failing that, of one among `symbols`. Or 0. */
uint64_t tap_search_function(const struct elf_file *file, const struct symbols *symbols,
			     const char *name);

/* Adds a site for each version of the function. False if there is none. */
bool tap_search_add(struct tap_search *search, struct runtime_tap tap, uint64_t companion);

/* The same for a list. False if there is none of them. */
bool tap_search_add_all(struct tap_search *search, const struct runtime_tap *taps);
