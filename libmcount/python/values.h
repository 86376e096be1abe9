/* values: writes an event with the values of a Python call. None of the program's code runs. */
#pragma once

#include "libmcount/python/api.h"

/* `wanted` is a verdict's `arguments`. The frame is at its start. */
void python_write_call(uint32_t word, uint64_t sp, const struct py_frame *frame, uint64_t wanted);

void python_write_return(uint32_t word, uint64_t sp, struct py_object *result);
