/* demangle: C++ and Rust names as people read them, through libiberty. Safe in threads. */
#pragma once

enum demangle_style {
	DEMANGLE_SIMPLE, /* ns::Class::method: no parameters, template arguments or hash */
	DEMANGLE_FULL,
	DEMANGLE_NONE,
};

/* A new string for the caller to free, or NULL where the name stands as it is. */
char *demangle(const char *name, enum demangle_style style);
