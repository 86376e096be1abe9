/*
 * call_choice: picks the slow calls of one function, and typical ones to compare them with.
 *
 * Only outermost calls count that began and returned in sight. The typical ones are the middle
 * half, by duration, of a fixed sample of the rest. Memory is bounded, and the choice does not
 * depend on how many threads read the recording.
 *
 * A recording does not link the runs of a suspended call. If most calls are suspended, as those of
 * a coroutine are, each run counts as a call.
 */
#pragma once

#include "analysis/walk.h"

struct chosen_call {
	uint64_t duration; /* first, as the key of a sort. The tracer's cost is not in it */
	uint64_t start, end;
	uint32_t task, function;
};

struct chosen_calls {
	struct chosen_call *items;
	size_t count, capacity;
};

struct call_choice {
	uint64_t call_count;
	uint64_t partial_count;   /* of calls that do not count */
	uint64_t slow_count;      /* `slow` has fewer if there are very many */
	struct chosen_calls slow; /* slowest first */
	struct chosen_calls typical;
	bool is_of_runs;
};

/* A call is slow if it takes `least_ns` or, if that is 0, if it is among the slowest 1%. */
void call_choice_make(const struct recording *recording, const struct walk_options *options,
		      uint32_t namesake, uint64_t least_ns, struct call_choice *out);
void call_choice_free(struct call_choice *choice);

/* A new table by function id: whether it is that function. */
bool *call_choice_targets(const struct recording *recording, uint32_t namesake);

/* Tells a call from all others, as a key of a map. */
static inline uint64_t call_choice_key(uint32_t task, uint64_t start)
{
	return start ^ task * 0x9e3779b97f4a7c15;
}
