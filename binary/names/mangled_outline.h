/*
 * mangled_outline: a mangled C++ name without its template arguments and parameters.
 *
 * libiberty gives up on a name that holds a constraint of C++20, as clang's do from version 18 on.
 * Constraints lie only in the parts that this drops, so it can read what is left.
 */
#pragma once

/* A new string, or NULL if `name` does not follow the Itanium ABI as far as this knows it. */
char *mangled_outline(const char *name);
