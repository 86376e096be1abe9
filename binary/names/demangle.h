/* demangle: C++, Rust and D names as people read them, through libiberty. Safe in threads. */
#pragma once

#include <stdbool.h>

enum demangle_style {
	DEMANGLE_SIMPLE, /* ns::Class::method: no parameters, template arguments or hash */
	DEMANGLE_FULL,
	DEMANGLE_NONE,
};

/* A new string for the caller to free, or NULL where the name stands as it is. */
char *demangle(const char *name, enum demangle_style style);

/* What the simple style leaves out. */
struct demangled_parts {
	char *name;          /* with its template arguments */
	char *brief_name;    /* without the arguments of those arguments */
	char *parameters;    /* such as "(int) const", or "" */
	const char *variant; /* such as "thunk" or "part.0", or NULL */
};

/* False, with nothing to free, if the name cannot be demangled in full. */
bool demangle_parts(const char *name, struct demangled_parts *out);
void demangled_parts_free(struct demangled_parts *parts);
