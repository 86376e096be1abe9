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

/*
 * One call of function 0 that leaves the CPU `naps` times, for 30 ns each. Meanwhile two counts
 * events each add a call of function 1. Every event ends a chunk.
 */
int made_recording_write_naps(size_t naps);

struct error *made_recording_open(int fd, struct recording **out);
