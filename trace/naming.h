/*
 * naming: gives a catalog's functions the names and source lines that views show.
 *
 * It runs when a recording is opened. It reads a binary only if its build id is the recorded one.
 */
#pragma once

#include "trace/recording.h"

/* Fills in what the recording lacks from files with the same build id, as the options ask. */
void naming_complete(struct catalog *catalog, const struct recording_options *options);

/* Sets a function's name, and demangles its aliases. Call it once for each function. */
void naming_name(struct function *function, const struct module *module, enum demangle_style style);

/* The same for all, with their namesakes. See trace/namesakes.h for `tells_apart`. */
void naming_name_functions(struct catalog *catalog, enum demangle_style style, bool tells_apart);

/* Cuts the directory that a module's source files share from their names. */
void naming_shorten_sources(struct catalog *catalog);

/* A new string: the symbol as shown or, if it is empty, a name such as ls+0x4a20. */
char *naming_show(const char *symbol, const struct module *module, uint64_t address,
		  enum demangle_style style);

/* Whether a file is one of the system's headers, or of a compiler's own library. */
bool naming_is_system_source(const char *path);
