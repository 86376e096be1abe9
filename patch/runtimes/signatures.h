/* signatures: a function's signature from the runtimes' prototypes, for when there is no DWARF. */
#pragma once

#include "binary/dwarf/signature.h"

/* `symbol` may be one of glibc's aliases (binary/names/libc_aliases.h). */
bool runtimes_find_signature(const char *symbol, struct signature *out);
