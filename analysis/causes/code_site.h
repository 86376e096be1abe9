/*
 * code_site: says which of the program's functions waited, woke a thread or held a lock.
 *
 * The functions of libc and of the libraries of C++, Rust and Python are passed over. The holder
 * of a lock is the innermost call that lasted from the acquisition to the release, so a function
 * that only wraps the lock is passed over too.
 */
#pragma once

#include "analysis/causes/sync_stream.h"

/* Either part may be missing. With both, the place lies in the function. */
struct code_site {
	uint32_t function, place;
};

#define NO_SITE ((struct code_site){ NO_FUNCTION, NO_PLACE })

/* Where a thread was: its traced calls, and the call of the lock's function. */
struct code_point {
	uint32_t path, place;
};

/* For one moment, `first` and `last` are the same. */
struct code_site code_site_spanning(const struct recording *recording,
				    const struct sync_stream *stream, struct code_point first,
				    struct code_point last);

/* A new string, raw. */
char *code_site_name(const struct recording *recording, struct code_site site,
		     enum demangle_style style);

/* A new string, FILE:LINE, raw; or NULL. */
char *code_site_source(const struct recording *recording, struct code_site site);

/* A new string, raw: the function of one of a place's lines. `line` may be NULL. */
char *code_place_name(const struct catalog *catalog, const struct code_place *place,
		      const struct place_line *line, enum demangle_style style);

/* Whether a line lies in libc or the C++ library, or in one of the system's headers. */
bool code_is_of_system(const char *module, const char *source);
