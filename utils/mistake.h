/* mistake: an error that quotes what the user typed, with a mark under the place. */
#pragma once

#include "utils/error.h"

/* `at` points into `text`. */
struct error *error_at(const char *text, const char *at, const char *format, ...) PRINTF_LIKE(3, 4)
	__attribute__((returns_nonnull));
