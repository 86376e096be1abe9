/* libc_types: the types that patch/runtimes/libc_signatures.c is written in. They are constants. */
#pragma once

#include "binary/dwarf/type.h"

/* NULL if there is none of this name. */
const struct type *libc_type(const char *name);
