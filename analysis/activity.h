/*
 * activity: adds up what each function did in the last few seconds, for `top`.
 *
 * It takes records as they arrive, from one thread. Self time is counted as it passes, so a long
 * call shows before it ends. Time off the CPU is counted for no function, if context switches are
 * recorded. A call and its duration are counted when the call ends. Calls that were not timed
 * are counted when their counts event arrives.
 */
#pragma once

#include "trace/call_cost.h"
#include "trace/filter/filter_rules.h"
#include "trace/record.h"
#include "trace/recording.h"

struct activity_row {
	uint32_t function;
	uint64_t calls, self;
	uint64_t mean, p99, longest; /* of the timed calls' durations */
	bool has_times;              /* false if all that it did was counted, and not timed */
};

struct activity_rows {
	struct activity_row *items;
	size_t count, capacity;
	uint64_t span;            /* the time that they cover */
	bool lacks_counted_calls; /* the filter has left some out that it could not judge */
};

struct activity;

/*
 * `is_prompt` is false if a filter such as -t holds entries back until their call is decided.
 * `rules` judge counted calls only. It adds the functions to them, and they must outlive it.
 */
struct activity *activity_new(const struct recording *recording, struct filter_rules *rules,
			      uint64_t window_ns, bool is_prompt);
void activity_free(struct activity *activity);

/* The cost is taken out of the times of all later records. */
void activity_set_cost(struct activity *activity, struct call_cost cost);

void activity_take(struct activity *activity, uint32_t task, const struct record *record);
void activity_end_task(struct activity *activity, uint32_t task);

/* Call it once all records up to `now` have been taken. */
void activity_advance(struct activity *activity, uint64_t now);

/* Replaces the rows, which are in no order. */
void activity_sum(struct activity *activity, struct activity_rows *out);
