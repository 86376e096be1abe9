#include "recorder/overhead_review.h"

#include "recorder/attach/attach.h"
#include "recorder/events/untimed.h"
#include "utils/log.h"

/* Until a program has measured it, or where it has no clock to. */
#define USUAL_CALL_NS 22.0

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
		if (!function->untimed_factor) /* an interpreted one has no patch */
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

		struct interpreted_function *interpreted =
			pipeline->table.functions.items[move->id].interpreted;

		/* The program asks about it again, and then has Python stop reporting it. */
		if (interpreted)
			interpreted->is_switched_off = move->step == BUDGET_UNPATCHED;
		else if (move->step == BUDGET_UNPATCHED &&
			 can_unpatch_alone(&pipeline->table.functions.items[move->id]))
			vec_push(&to_unpatch, move->id);
		else if (move->step == BUDGET_UNPATCHED)
			keep_counting(&functions[move->id]);
	}
	if (to_unpatch.count && !unpatch_everywhere(recorder, &to_unpatch))
		vec_for_each(id, &to_unpatch)
			keep_counting(&functions[*id]);
	vec_for_each(move, moves)
		untimed_mark(pipeline, move->id, tracees->now,
			     functions[move->id].step == BUDGET_UNPATCHED ? STORE_BUDGET_UNPATCHED
									  : STORE_BUDGET_COUNTED);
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
