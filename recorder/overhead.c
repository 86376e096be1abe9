#include "recorder/overhead.h"

#include "recorder/attach/attach.h"
#include "utils/log.h"

/* Until a program has measured it, or where it has no clock to. */
#define USUAL_CALL_NS 22.0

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
	if (!recorder->selection.items.count && !function->capture)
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

static bool can_unpatch_alone(const struct hooked_function *function)
{
	const struct survey *survey = &function->module->survey;

	return function->library ||
	       !survey_covers_other_patch(survey, survey_find(survey, function->address));
}

static void keep_counting(struct budget_function *function)
{
	function->step = function->last_step = BUDGET_COUNTED;
}

static bool unpatch_everywhere(struct recorder *recorder, const struct function_ids *ids)
{
	struct error *err = attach_unpatch(recorder, ids);

	if (!err)
		return true;
	notices_gap(&recorder->notices, 0,
		    "--overhead cannot take patches out, so it may be exceeded: %s", err->message);
	error_free(err);
	recorder->overhead.cannot_unpatch = true;
	vec_for_each(function, &recorder->overhead.budget.functions)
		function->last_step = MIN(function->last_step, BUDGET_COUNTED);
	return false;
}

static void make_moves(struct recorder *recorder, const struct budget_moves *moves)
{
	struct tracees *tracees = &recorder->tracees;
	struct pipeline *pipeline = &recorder->pipeline;
	struct budget_function *functions = recorder->overhead.budget.functions.items;
	auto_vec struct function_ids to_unpatch = {};

	vec_for_each(move, moves) {
		cull_set_counted(tracees->pool.header, move->id, true);
		if (move->step == BUDGET_UNPATCHED &&
		    can_unpatch_alone(&pipeline->table.functions.items[move->id]))
			vec_push(&to_unpatch, move->id);
		else if (move->step == BUDGET_UNPATCHED)
			keep_counting(&functions[move->id]);
	}
	if (to_unpatch.count && !unpatch_everywhere(recorder, &to_unpatch))
		vec_for_each(id, &to_unpatch)
			keep_counting(&functions[*id]);
	vec_for_each(move, moves) {
		bool is_unpatched = functions[move->id].step == BUDGET_UNPATCHED;

		if (is_unpatched || !pipeline->only_counts)
			catalog_mark_untimed(&pipeline->catalog, move->id, tracees->now,
					     is_unpatched ? STORE_BUDGET_UNPATCHED
							  : STORE_BUDGET_COUNTED);
	}
}

void overhead_review(struct recorder *recorder)
{
	struct overhead *overhead = &recorder->overhead;
	struct tracees *tracees = &recorder->tracees;
	auto_vec struct budget_moves moves = {};

	if (!overhead->is_due || tracees->counters.is_frozen)
		return;
	budget_review(&overhead->budget, &tracees->counters.load,
		      tracees->counters.collected_at - overhead->reviewed_at,
		      call_cost_ns(tracees_call_cost(tracees)) ?: USUAL_CALL_NS, &moves);
	log_debug("overhead", 1, "%zu moves, with a debt of %.1f ms", moves.count,
		  overhead->budget.debt_ns / NS_PER_MS);
	make_moves(recorder, &moves);

	/* What was counted until the patches came out must not move more functions. */
	if (moves.count)
		counters_collect(tracees);
	tracees->counters.load.functions.count = tracees->counters.load.cpu_ns = 0;
	overhead->reviewed_at = tracees->counters.collected_at;
	overhead->is_due = false;
	tracees->counters.is_watched = moves.count;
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
