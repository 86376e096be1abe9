/*
 * timebase: turns the 48 bits of time in an event into ns on the recording's clock.
 *
 * Events are converted soon after they happen, so they lie near a moment at which both clocks were
 * read. The line through such moments is kept for as long as it stays true.
 */
#pragma once

#include "trace/call_cost.h"
#include "utils/clock.h"
#include "wire/pool.h"

struct time_pair {
	uint64_t ticks, ns;
};

struct timebase {
	struct time_pair anchor;
	int64_t rate; /* ns a tick, times 2^32 */
	struct time_pair origin;
	double read_ns; /* what a read of the clock takes, if events carry ns */
	clockid_t clock;
	bool uses_ticks; /* otherwise events carry ns */
	bool is_untimed; /* or nothing: each counts as of the moment at which it is read */
};

void timebase_start(struct timebase *timebase, clockid_t clock, bool is_untimed);

/* To be called before events are converted. Returns the time now. */
uint64_t timebase_update(struct timebase *timebase);

/* What an event that is written now carries. */
uint64_t timebase_ticks(const struct timebase *timebase);

/* 0 until the rate of the ticks is known well. */
uint64_t timebase_ticks_in(const struct timebase *timebase, uint64_t ns);

/* What tracing adds to a call, from the ticks that a program measured; 0 until one has. */
struct call_cost timebase_call_cost(const struct timebase *timebase, struct cost_sums sums,
				    bool has_no_returns);

/* Only the low 48 bits of `ticks` are read. */
static inline uint64_t timebase_ns(const struct timebase *timebase, uint64_t ticks)
{
	int64_t since = (int64_t)((ticks - timebase->anchor.ticks) << 16);

	return timebase->anchor.ns + (uint64_t)((__int128)since * (timebase->rate << 16) >> 64);
}
