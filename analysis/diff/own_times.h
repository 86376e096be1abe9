/*
 * own_times: adds up the figures of each function that say whether it got slower.
 *
 * They leave out the time that a thread waited for a CPU, which depends on the machine's load.
 */
#pragma once

#include "analysis/distribution.h"
#include "analysis/walk.h"

struct own_times {
	uint64_t calls;
	uint64_t self, blocked; /* in the function itself, and not in a callee */
	uint64_t blocks;        /* calls that blocked */
	uint64_t total_on_cpu;
	uint64_t self_removed, total_removed; /* the tracer's cost */
	struct distribution of_calls;         /* self and blocked time together */
	struct map callers;                   /* a struct caller_times, from 1, by namesake */
};

struct caller_times {
	uint64_t calls, own;
};

struct own_times_table {
	struct own_times *functions; /* by namesake */
	size_t count;
	VEC(struct caller_times) callers;
	uint64_t on_cpu;  /* of all functions */
	uint64_t delayed; /* all threads' waiting for a CPU or for calltrail */
};

void own_times_collect(const struct recording *recording, const struct walk_options *options,
		       struct own_times_table *out);
void own_times_free(struct own_times_table *table);

/* Of the calls that `caller` made of a function. Both are namesakes, or NO_FUNCTION. */
struct caller_times own_times_under(const struct own_times_table *table, uint32_t function,
				    uint32_t caller);
