/*
 * sprint: takes a run of ordinary calls and returns through the nesting and the feed in one loop.
 *
 * The recorder's speed is this loop's. The recording is the same as by nesting_event(). It also
 * takes values that are plain numbers, and spares the filter the calls that it is sure to drop.
 */
#pragma once

#include "recorder/events/nesting.h"
#include "recorder/events/timebase.h"

struct sprint {
	const struct event *next, *end;
	uint64_t last_time, until;
};

/* Stops at the first event that is of any other kind, is not whole, or is later than `until`. */
void sprint_run(struct sprint *sprint, struct nesting *nesting, const struct timebase *timebase);
