/* tap_table: the functions of the system's libraries that need a hook even when not traced. */
#pragma once

#include "patch/module_file.h"

struct tap_site {
	uint64_t address;
	uint64_t companion;
	uint8_t tap;       /* TAP_NONE for one that only needs to see its true return address */
	int16_t neighbour; /* see struct plan_patch */
};

struct tap_sites {
	struct tap_site *items;
	size_t count, capacity;
};

/* By address. Functions that are not exported count only if the symbols are loaded already. */
void tap_table_find(struct module_file *module, bool taps_exit, struct tap_sites *out);

/* For the hooks of -finstrument-functions; else TAP_NONE. */
enum tap tap_of_import(const char *name);

/* Calls that the compiler and the C runtime make on their own, which nobody wants to see. */
bool import_is_plumbing(const char *name);

/* The patch_flags that go with a name, whatever the code behind it. */
uint8_t import_flags_by_name(const char *name);

/* Whether it holds the runtime of a sanitizer. */
bool tap_table_is_sanitizer(struct module_file *module);

/* For a traced function of libc's that reads its return address: makes its end visible. */
void tap_table_give_true_end(const char *name, const struct module_file *definer,
			     struct plan_patch *patch);
