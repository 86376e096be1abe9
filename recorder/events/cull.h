/*
 * cull: finds the functions that are hot and tiny, and has the programs only count them.
 *
 * A function is judged on every so many calls. Once its callees are culled it takes less time, and
 * may follow them.
 */
#pragma once

#include "trace/record.h"
#include "utils/vec.h"
#include "wire/pool.h"

struct cull_tally {
	uint64_t since, total_ns;
	uint32_t calls;
	bool is_culled;
};

struct cull {
	struct pool *pool;              /* NULL unless --cull was given */
	VEC(struct cull_tally) tallies; /* by the id in events */
	size_t culled_count;
	uint64_t tiny_ns, small_ns, longest_counted_ns;
	bool has_samples; /* which go on to tell a culled function's time */
};

/* Sets the limits. To be called before calls are counted, and when the cost is better known. */
void cull_note_call_cost(struct cull *cull, double cost_ns);

/* True if the function is culled hereby. */
bool cull_count(struct cull *cull, const struct record *exit, uint64_t entry_time);

/* Programs begin to count within a block of events. They go back to timing when planned anew. */
void cull_set_counted(struct pool *pool, uint32_t id, bool is_counted);
