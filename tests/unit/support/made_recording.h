/* made_recording: a seeded random recording of two threads, in small chunks, in a file without a
 * name. */
#pragma once

#include "trace/recording.h"

#define MADE_FUNCTIONS 6

/* Returns the file's descriptor. */
int made_recording_write(unsigned seed, size_t records_in_thread, size_t records_in_chunk);

/* The same, but only one record in `plain_run` may be more than a plain call or return. */
int made_recording_write_runs(unsigned seed, size_t records_in_thread, size_t records_in_chunk,
			      size_t plain_run);

struct error *made_recording_open(int fd, struct recording **out);
