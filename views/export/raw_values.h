/* raw_values: writes the lines that the raw dump prints for a call's values. Only raw.c uses it. */
#pragma once

#include "trace/value.h"

/* The size that uftrace's data gives them. */
size_t raw_values_length(struct cursor values);

/* With `keeps_newlines`, those in a string are not escaped. */
void raw_values_print(struct bytes *text, struct cursor values, bool is_result,
		      bool keeps_newlines);
