/*
 * notices: what the trace lacks. Each thing goes into the recording at once, and is told to the
 * user at the end, after the program's own output. For the recorder's own thread only.
 */
#pragma once

#include "recorder/sinks/catalog_writer.h"

/* Zero, with a catalog, is empty. */
struct notices {
	struct catalog_writer *catalog;
	struct map gaps; /* by a hash of the text */
	struct words first_gaps;
	size_t left_out_count, left_out_library_calls;
	char *first_left_out;
};

/* The text is a sentence. The same one is told once. */
void notices_gap(struct notices *notices, uint64_t count, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* A function that was selected, and is not traced. */
void notices_leave_out(struct notices *notices, const struct hooked_function *function,
		       const char *reason);

/* `selected_count` is of functions, without library calls. */
void notices_tell(struct notices *notices, size_t selected_count);
void notices_free(struct notices *notices);
