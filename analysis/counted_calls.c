#include "analysis/counted_calls.h"

bool counted_calls_exist(const struct recording *recording)
{
	vec_for_each(event, &recording->catalog.events) {
		if (event->role == EVENT_COUNTS)
			return true;
	}
	return false;
}

static bool add_step(void *context, const struct step *step)
{
	uint64_t *sum = context;

	if (step->kind == STEP_COUNTED)
		*sum = counts_sum(*sum, step->counted_calls);
	return true;
}

uint64_t counted_calls_add_up(const struct recording *recording, struct walk_options options)
{
	uint64_t sums[WALK_MOST_THREADS] = {}, total = 0;
	void *contexts[WALK_MOST_THREADS];

	for (size_t i = 0; i < WALK_MOST_THREADS; i++)
		contexts[i] = &sums[i];
	options.wants_counted_calls = true;
	walk_in_parallel(recording, &options, add_step, contexts, walk_thread_count(recording));
	for (size_t i = 0; i < WALK_MOST_THREADS; i++)
		total = counts_sum(total, sums[i]);
	return total;
}
