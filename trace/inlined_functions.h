/*
 * inlined_functions: adds to a catalog the functions that were inlined where samples were taken.
 *
 * Only views of samples ask for them, so they change no title and match no filter elsewhere.
 */
#pragma once

#include "trace/catalog.h"

/*
 * Call it before the functions are named. Where the recording has no lines for a module, as in a
 * snapshot, they are read from a file with its build id. `directory` is --with-syms, or NULL.
 */
void inlined_functions_add(struct catalog *catalog, const char *directory);
