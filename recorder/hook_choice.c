#include "recorder/hook_choice.h"

#include <sys/random.h>

#include "recorder/events/drain.h"

/* Of -t. The rest is for the error of the ticks' rate. */
#define RETRACTED_SHARE 0.9

/* A watch tells of a change at the next call, which must be the same with and without hiding. */
static bool can_filter_inside(const struct recorder_config *config)
{
	return !config->arguments.watches.count && !config->estimates_returns;
}

/* An event of the kernel's belongs to the call that it lies in, however short that is. */
static bool can_retract(const struct recorder *recorder)
{
	const struct recorder_config *config = recorder->config;
	const struct filter_table *rules = pipeline_rules(&recorder->pipeline);

	return rules->time_ns && !(rules->flags & ACTION_TIME) && !config->kernel.events.count &&
	       !config->kernel.depth && recorder->tracees.timebase.uses_ticks;
}

/* With a filter, --count counts the calls that pass it, in the recorder. */
static enum counting_mode counting_of(const struct recorder *recorder)
{
	const struct recorder_config *config = recorder->config;

	if (config->only_counts && !recorder->pipeline.filters)
		return COUNT_ALWAYS;
	return config->culls || config->overhead_percent ? COUNT_WHEN_TOLD : COUNT_NEVER;
}

/* It lies above any address, and differs from an earlier recording's, but for one time in 32,767.
 */
static uint64_t new_hide_key(void)
{
	uint16_t random = 0;

	(void)!getrandom(&random, sizeof(random), 0);
	return (uint64_t)(random % INT16_MAX + 1) << 48;
}

void hook_choice_make(struct recorder *recorder)
{
	const struct recorder_config *config = recorder->config;
	struct hook_modes *modes = &recorder->planner.modes;
	struct tracees *tracees = &recorder->tracees;

	modes->counting = counting_of(recorder);
	modes->hides = can_filter_inside(config) && modes_can_hide(recorder->pipeline.table.rules);
	modes->counts_hidden = config->overhead_percent;
	modes->retracts = can_filter_inside(config) && can_retract(recorder) && !modes->counting;
	tracees->has_retractions = modes->retracts;
	tracees->counters.wants_load = config->overhead_percent;
	if (modes->counting || config->only_counts)
		tracees->counters.per_function = modes_counters_per_function(modes);
	if (modes->hides)
		tracees->pool.header->hide_key = new_hide_key();
	recorder->pipeline.only_counts = config->only_counts;
	recorder->pipeline.filters |= config->only_counts;
}

void hook_choice_fill_welcome(const struct recorder *recorder, struct welcome *welcome)
{
	const struct filter_table *rules = pipeline_rules(&recorder->pipeline);

	welcome->starts_unselected = (rules->flags & ACTION_FILTER) != 0;
	welcome->levels = modes_levels(rules->depth);
}

static uint64_t retracted_ticks(struct recorder *recorder)
{
	double short_ns = (double)pipeline_rules(&recorder->pipeline)->time_ns * RETRACTED_SHARE;

	return timebase_ticks_in(&recorder->tracees.timebase,
				 (uint64_t)MIN(short_ns, (double)LONGEST_RETRACTED_NS));
}

void hook_choice_follow(struct recorder *recorder)
{
	const struct hook_modes *modes = &recorder->planner.modes;
	struct pool *pool = recorder->tracees.pool.header;

	if (!modes->hides && pool->hide_key)
		shared_store(&pool->hide_key, 0);
	if (modes->retracts ? !pool->short_ticks : pool->short_ticks)
		shared_store(&pool->short_ticks, modes->retracts ? retracted_ticks(recorder) : 0);
}

void hook_choice_end_hiding(struct recorder *recorder)
{
	recorder->planner.modes.hides = false;
	hook_choice_follow(recorder);
}

void hook_choice_end_filtering(struct recorder *recorder)
{
	if (recorder->tracees.pool.header->hide_key)
		notices_gap(&recorder->notices, 0,
			    "a call that the first filters hid is missing, even if it was still in "
			    "progress when they changed");
	recorder->planner.modes.retracts = false;
	hook_choice_end_hiding(recorder);
}
