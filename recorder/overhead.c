#include "recorder/overhead.h"

#include "recorder/recorder.h"
#include "utils/log.h"

#define NUMBERS_COST_FACTOR 2
#define CAPTURE_COST_FACTOR 5
#define STACK_COST_FACTOR 100

static bool is_named(const struct recorder *recorder, uint32_t id)
{
	const struct function_table *table = &recorder->pipeline.table;
	const struct hooked_function *function = &table->functions.items[id];
	auto_cleanup(words_free) struct words names = {};

	if (function_table_rule(table, id)->flags)
		return true;
	if (!recorder->selection.items.count && !function->capture && !function->interpreted)
		return false;
	vec_push(&names, function_table_label(table, function));
	function_table_aliases(table, function, &names);
	vec_for_each(name, &names)
		if (selection_spells_out(&recorder->selection, *name) ||
		    arguments_spell_out(recorder->pipeline.arguments, *name))
			return true;
	return false;
}

static void describe(void *context, uint32_t id, struct budget_function *out)
{
	const struct recorder *recorder = context;
	const struct hooked_function *function = &recorder->pipeline.table.functions.items[id];

	out->cost_factor = !function->capture                         ? 1
			   : recorder->config->arguments.wants_stacks ? STACK_COST_FACTOR
			   : function->numbers                        ? NUMBERS_COST_FACTOR
								      : CAPTURE_COST_FACTOR;
	out->last_step = !function->can_count || is_named(recorder, id) ? BUDGET_TIMED
			 : recorder->overhead.cannot_unpatch            ? BUDGET_COUNTED
									: BUDGET_UNPATCHED;
	if (!function->interpreted)
		return;
	out->cost_factor = function->interpreted->timed_cost +
			   (function->interpreted->values ? CAPTURE_COST_FACTOR : 0);
	out->untimed_factor = function->interpreted->untimed_cost;
	if (out->last_step != BUDGET_TIMED)
		out->last_step =
			function->interpreted->can_switch_off ? BUDGET_UNPATCHED : BUDGET_COUNTED;
}

void overhead_start(struct recorder *recorder)
{
	recorder->overhead = (struct overhead){
		.budget = { recorder->config->overhead_percent / 100, describe, recorder,
			    .debt_ns = 0 },
		.reviewed_at = timebase_update(&recorder->tracees.timebase),
	};
}

void overhead_free(struct overhead *overhead)
{
	vec_free(&overhead->budget.functions);
}

bool overhead_restore_named(struct recorder *recorder)
{
	struct budget *budget = &recorder->overhead.budget;
	bool has_restored = false;

	for (uint32_t id = 0; id < budget->functions.count; id++) {
		struct budget_function *function = &budget->functions.items[id];

		if (!function->is_known || !is_named(recorder, id))
			continue;
		has_restored |= function->step != BUDGET_TIMED;
		function->step = function->last_step = BUDGET_TIMED;
		cull_set_counted(recorder->tracees.pool.header, id, false);
		if (recorder->pipeline.table.functions.items[id].interpreted)
			recorder->pipeline.table.functions.items[id].interpreted->is_switched_off =
				false;
	}
	return has_restored;
}

void overhead_tell(struct recorder *recorder)
{
	const struct budget *budget = &recorder->overhead.budget;
	double percent = recorder->config->overhead_percent;
	size_t counts[BUDGET_UNPATCHED + 1] = {};

	vec_for_each(function, &budget->functions)
		counts[function->step]++;
	if (counts[BUDGET_COUNTED] && !recorder->pipeline.only_counts)
		notices_gap(
			&recorder->notices, counts[BUDGET_COUNTED],
			"to add no more than %g%% of CPU time, %zu of the hottest functions went "
			"from timed to counted, so their times are partial; --overhead=none times "
			"every call",
			percent, counts[BUDGET_COUNTED]);
	if (counts[BUDGET_UNPATCHED])
		notices_gap(
			&recorder->notices, counts[BUDGET_UNPATCHED],
			"to add no more than %g%% of CPU time, %zu of the hottest functions were "
			"unpatched, so their counts and times are partial; --overhead=none traces "
			"every call",
			percent, counts[BUDGET_UNPATCHED]);
	if (budget->excess_ns > budget->allowed_ns / 4)
		log_notice("tracing added more than %g%% of CPU time: functions that the options "
			   "name, and a few that cannot be switched off, stay traced",
			   percent);
}
