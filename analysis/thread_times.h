/*
 * thread_times: works out how long each thread ran, and how much of that it was on a CPU.
 *
 * It serves `report --task` and `graph --task`, and makes one walk in the calling thread.
 */
#pragma once

#include "analysis/walk.h"

struct thread_times {
	uint64_t total, on_cpu;
	uint64_t calls; /* with THREAD_IN_CALLS, also those that were only counted */
	bool has_run;
};

enum thread_span {
	THREAD_IN_CALLS,     /* the time inside its traced calls, as report --task shows */
	THREAD_FIRST_TO_LAST /* from its first record to its last, as graph --task shows */
};

/* A new array by task id, filled at each thread's first task. */
struct thread_times *thread_times_collect(const struct recording *recording,
					  const struct walk_options *options,
					  enum thread_span span);
