/* clone_names: the names that compilers give to their copies of a function, such as f.part.0. */
#pragma once

#include "utils/base.h"

/* The length of the function's own name within that of a clone, or 0 for any other name. */
size_t clone_base_length(const char *name);

/* Whether the compiler may have dropped or changed some of its parameters. */
bool clone_changes_parameters(const char *symbol);
