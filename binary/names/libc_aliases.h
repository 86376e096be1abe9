/*
 * libc_aliases: the symbols to which glibc's headers turn calls of well-known functions.
 *
 * A call of strtol may become one of __isoc23_strtol, open may become open64, and printf
 * __printf_chk. Users know only the first of each pair.
 */
#pragma once

#include "utils/base.h"

struct libc_alias {
	char name[32]; /* of the function in the source */
	unsigned kept; /* how many of its parameters come before those that the alias adds */
	/* Their types, as in patch/runtimes/libc_types.c, joined by spaces; or "". */
	const char *added;
};

bool libc_alias_find(const char *symbol, struct libc_alias *out);

/* Where the alias has the function's argument `number`, which counts from 1. */
unsigned libc_alias_argument(const struct libc_alias *alias, unsigned number);
