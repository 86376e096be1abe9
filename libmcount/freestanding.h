/*
 * freestanding: libmcount's own copies of the few libc functions that it and capstone share.
 *
 * The program's may be traced, replaced, not yet started, or in pages that are being patched.
 * Memory is zero and is never given back. Only the thread that loads modules may allocate.
 */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "utils/base.h"

/* The length of a text, but no more than `limit`. */
static inline size_t text_length(const char *text, size_t limit)
{
	size_t length = 0;

	while (length < limit && text[length])
		length++;
	return length;
}
