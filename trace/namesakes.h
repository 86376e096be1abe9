/*
 * namesakes: which of the functions with one name are the same function, and what to call the rest.
 *
 * Overloads, instances of a template and static functions of several files each get a title with
 * just enough to tell it from the others. A call into a library, and the function that it reaches,
 * are the same function.
 */
#pragma once

#include "trace/catalog.h"

/* Merges all that have one name, as uftrace does. Each function must have its name. */
void namesakes_by_name(struct catalog *catalog);

/* The same, and then parts the different ones. It may be repeated as the catalog grows. */
void namesakes_tell_apart(struct catalog *catalog);

/* Makes all that have this name one function again. */
void namesakes_merge(struct catalog *catalog, const char *name);
