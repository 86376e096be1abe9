/* libc_signatures: the common functions of the C and C++ libraries, for when there is no DWARF. */
#pragma once

#include "binary/dwarf/signature.h"

bool libc_signatures_find(const char *symbol, struct signature *out);

/* The names that share a row of the table, joined by spaces. NULL past the last row. */
const char *libc_signatures_names(size_t row);
