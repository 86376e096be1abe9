/*
 * mangled_outline: a mangled C++ name without its template arguments and parameters.
 *
 * The result is a valid mangled name, with no C++20 constraint left in it. For demangle.c.
 */
#pragma once

/* A new string, or NULL if `name` does not follow the Itanium ABI as far as this knows it. */
char *mangled_outline(const char *name);
