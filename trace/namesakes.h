/*
 * namesakes: decides which functions with one name are the same, and gives the others titles.
 *
 * Overloads, instances of a template and static functions of different files each get the shortest
 * title that tells them apart. A call into a library and the function that it reaches count as the
 * same. These change the catalog, so no other thread may be reading it.
 */
#pragma once

#include "trace/catalog.h"

/* Merges all that have one name, as uftrace does. Each function must have its name. */
void namesakes_by_name(struct catalog *catalog);

/* The same, and then separates those that differ. It may be repeated as the catalog grows. */
void namesakes_tell_apart(struct catalog *catalog);

/* Makes all that have this name one function again. */
void namesakes_merge(struct catalog *catalog, const char *name);
