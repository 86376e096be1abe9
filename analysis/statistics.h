/*
 * statistics: adds up the calls of each function, for the report and its like.
 *
 * Functions with the same `namesake` share one row. A large recording is read by several threads.
 * Memory grows with the number of functions that ran, and not with the number of calls.
 */
#pragma once

#include "analysis/distribution.h"
#include "analysis/walk.h"

/* Of a set of durations. */
struct measure {
	uint64_t sum, min, max;
	uint64_t min_time, max_time; /* when the first such call began */
	double square_sum;
};

struct cpu_set {
	uint64_t *items; /* a bit a CPU */
	size_t count, capacity;
};

/* The figures that a plain report does not need. They take most of the memory. */
struct function_details {
	struct measure total, self;
	uint64_t off_cpu;      /* of outermost_total */
	uint32_t slowest_task; /* of the call that began at total.max_time */
	bool truncates_mean;   /* the recording's convention */
	struct distribution totals;
	struct cpu_set cpus; /* on which its calls returned */
};

struct function_statistics {
	uint64_t calls; /* timed or only counted */
	/* How many times it was timed. A resumed call has several. With 0, no detail is set. */
	uint64_t spans;
	/* The sum of the frames that are not recursive. With a mark, samples add to it. */
	uint64_t outermost_total;
	uint64_t self;
	uint64_t total_removed, self_removed; /* the tracer's cost, taken out of those two sums */
	uint64_t last_time;                   /* of a return */
	struct function_details *details;     /* NULL with wants_sums_only */
	uint32_t function; /* of those that share the name, the one that returned last */
};

struct statistics_options {
	bool wants_distribution, wants_cpus;
	bool wants_sums_only; /* no details, so neither of the above */
};

/* Of the functions that ran, in no order. */
struct statistics {
	struct function_statistics *items;
	size_t count, capacity;
};

void statistics_collect(const struct recording *recording, const struct walk_options *walk_options,
			const struct statistics_options *options, struct statistics *out);
void statistics_free(struct statistics *statistics);

/* Whether threads that only waited would be among the first rows by total time. Needs details. */
bool statistics_have_idle_threads(const struct recording *recording,
				  const struct statistics *statistics);

uint64_t measure_mean(const struct measure *measure, uint64_t spans);

/* The standard error of the mean, in percent of the mean.  */
double measure_deviation(const struct measure *measure, uint64_t spans, bool truncates_mean);
