/* python_values: turns what libmcount wrote of a Python call (wire/python.h) into a payload. */
#pragma once

#include "patch/function_table.h"

/* The bytes are not trusted. */
void python_values_decode(struct cursor written, const struct value_choice *choice,
			  struct bytes *payload);
