/* libc_types: the types that a struct runtime_prototype may name. They live for ever. */
#pragma once

#include "binary/dwarf/type.h"

/* NULL if there is none of this name. */
const struct type *libc_type(const char *name);
