#include "recorder/events/untimed.h"

#include "trace/filter/counts_filter.h"

static enum store_culling without_counts(enum store_culling how)
{
	return how == STORE_CULLED_COUNTED   ? STORE_CULLED_UNCOUNTED
	       : how == STORE_BUDGET_COUNTED ? STORE_BUDGET_UNTIMED
					     : how;
}

void untimed_mark(struct pipeline *pipeline, uint32_t id, uint64_t time, enum store_culling how)
{
	struct hooked_function *function = &pipeline->table.functions.items[id];
	enum counts_verdict verdict = counts_filter_judge_strictly(pipeline->table.rules, id);

	if (verdict == COUNTS_UNDECIDABLE)
		how = without_counts(how);
	if (function->untimed_as == 1 + how)
		return;
	function->untimed_as = (uint8_t)(1 + how);
	if (verdict != COUNTS_HIDDEN && !(pipeline->only_counts && how == STORE_BUDGET_COUNTED))
		catalog_mark_untimed(&pipeline->catalog, id, time, how);
}

bool untimed_takes_counts(struct pipeline *pipeline, uint32_t id, uint64_t time)
{
	unsigned untimed_as = pipeline->table.functions.items[id].untimed_as;

	if (!untimed_as)
		return true;

	/* The filter may have changed since the function was marked. */
	untimed_mark(pipeline, id, time, untimed_as - 1);
	return counts_filter_judge_strictly(pipeline->table.rules, id) == COUNTS_KEPT;
}

void untimed_tell(const struct pipeline *pipeline, struct notices *notices)
{
	size_t count = 0;

	vec_for_each(function, &pipeline->table.functions)
		count += function->untimed_as == 1 + STORE_CULLED_UNCOUNTED ||
			 function->untimed_as == 1 + STORE_BUDGET_UNTIMED;
	if (count)
		notices_gap(notices, count,
			    "the counts of %zu functions that are no longer timed are partial too, "
			    "because the filter cannot judge a call that is only counted",
			    count);
}
