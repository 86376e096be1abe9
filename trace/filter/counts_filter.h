/*
 * counts_filter: decides whether the calls that were counted for a function pass the filter.
 *
 * Such calls have no caller and no time, so only the function itself can be judged. Views ask this
 * of each function in a counts event (trace/counts.h) that has passed the other stages.
 */
#pragma once

#include "trace/filter/filter_rules.h"

enum counts_verdict {
	COUNTS_KEPT,
	COUNTS_HIDDEN,      /* the filter hides every call of the function */
	COUNTS_UNDECIDABLE, /* it would need their callers or their times. They are left out */
};

enum counts_verdict counts_filter_judge(const struct filter_rules *rules, uint32_t function);

/* For recording: keeps them only if the filter would have kept every one of those calls. */
enum counts_verdict counts_filter_judge_strictly(const struct filter_rules *rules,
						 uint32_t function);
