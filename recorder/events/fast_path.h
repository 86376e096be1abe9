/*
 * fast_path: takes a run of ordinary calls and returns through the nesting and the output in one
 * loop.
 *
 * The recorder's speed is this loop's. The recording is the same as by nesting_event(). It also
 * takes values that are plain numbers. It changes only the thread's own nesting and output, so
 * workers may run it at once for different threads.
 */
#pragma once

#include "recorder/events/nesting.h"
#include "recorder/events/timebase.h"

struct event_span {
	const struct event *next, *end;
	uint64_t last_time, until;
	uint32_t last_word; /* of the event before `next`. Kept up only on the way to a filter */
};

/* Stops at the first event that is of any other kind, is not whole, or is later than `until`. */
void fast_path_run(struct event_span *span, struct nesting *nesting,
		   const struct timebase *timebase);
