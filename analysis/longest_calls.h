/*
 * longest_calls: keeps a bounded number of single calls of each thread, with their values.
 *
 * It keeps each thread's longest calls. A caller lasts as long as its callee, so they nest as in a
 * flame chart. It also keeps the few slowest calls of chosen functions. Times are as measured.
 */
#pragma once

#include "analysis/walk.h"

struct kept_call {
	uint64_t start, duration;
	uint32_t function, depth;
	uint32_t thread;          /* an index into the caller's list of threads */
	char *arguments, *result; /* safe to print; or NULL */
};

struct kept_calls {
	struct kept_call *items;
	size_t count, capacity;
	uint64_t longest_dropped; /* no call that was left out took longer */
};

struct longest_calls_options {
	const uint32_t *threads; /* by task: an index from 1, or 0 to leave the task out */
	size_t thread_count, most_in_thread;
	const bool *wanted_functions; /* by namesake: those whose slowest calls are kept */
	size_t most_of_function;
	size_t longest_value; /* in bytes. With 0, no values are kept */
};

struct longest_calls {
	struct kept_calls *of_threads; /* each has its longest call first */
	size_t thread_count;
	struct kept_calls of_functions; /* likewise */
};

void longest_calls_collect(const struct recording *recording,
			   const struct walk_options *walk_options,
			   const struct longest_calls_options *options, struct longest_calls *out);
void longest_calls_free(struct longest_calls *calls);
