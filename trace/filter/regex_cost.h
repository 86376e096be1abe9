/*
 * regex_cost: finds the regular expressions that the C library takes all memory or all day for.
 *
 * It copies whatever is repeated, so a few nested repetitions are enough. Patterns also come from
 * files: uftrace's data holds those of its argument specs.
 */
#pragma once

#include "utils/error.h"

/* For an extended expression, which need not be well formed. The error marks the place. */
struct error *regex_check_cost(const char *text);
