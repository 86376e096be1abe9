/*
 * growth: finds the functions whose calls or time grew between two recordings, beyond noise.
 *
 * A function's own time is its self time and the time for which it blocked. Time spent waiting for
 * a CPU or for calltrail counts for nothing. doc/comparing.md gives the rules.
 */
#pragma once

#include "analysis/analysis.h"
#include "analysis/diff/pairing.h"

/* Zero is the default floor. */
struct growth_limit {
	double percent;
	bool is_given;
	uint64_t floor_ns, floor_calls; /* less growth than this never counts */
};

enum growth_kind {
	GROWTH_CALLS,
	GROWTH_OWN_TIME,
	GROWTH_TOTAL_TIME, /* sought only if no function's own time grew */
};

struct growth {
	const struct function *function; /* NULL for the sum of those that could not be paired */
	const struct function *caller;   /* under which it grew most, or NULL */
	enum growth_kind kind;
	uint64_t values[SIDE_COUNT];
};

struct growths {
	struct growth *items;
	size_t count, capacity;
	size_t partly_counted; /* functions that were left out, because a mark makes them partial */
	double slowdown_percent; /* of most functions alike, which is taken for noise */
	bool has_compared;       /* each side has a function */
	bool has_compared_times;
	bool was_busy; /* the machine, in either run, which raises the floor for times */
};

/* Time comes before calls, and the largest growth first. Rename stripped functions first. */
void growths_find(const struct analysis *const sides[SIDE_COUNT], const struct growth_limit *limit,
		  struct growths *out);
