/*
 * pipeline: the stages that every thread's records pass after their nesting, and what those share.
 *
 * Nothing here changes while workers run, but for `wants_snapshot`.
 */
#pragma once

#include <stdatomic.h>

#include "recorder/events/cull.h"
#include "recorder/notices.h"
#include "recorder/values/arguments.h"
#include "trace/filter/filter.h"

struct pipeline {
	struct function_table table; /* with the filter's rules */
	struct arguments *arguments;
	struct filter_switches *switches;
	struct cull cull;
	struct catalog_writer catalog; /* with the sinks */
	bool filters;                  /* some record may be dropped, or its duration is watched */
	bool only_counts;           /* the calls that pass the filter are counted, and not stored */
	bool watches_durations;     /* for culling, or for a snapshot trigger */
	atomic_bool wants_snapshot; /* a trigger has asked for one. It orders nothing else */
};

static inline const struct filter_table *pipeline_rules(const struct pipeline *pipeline)
{
	return filter_rules_table(pipeline->table.rules);
}
