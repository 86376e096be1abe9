#include "recorder/events/budget.h"

#include "utils/clock.h"
#include "utils/sort.h"

/*
 * In units of a timed call as a program measures it, with warm caches. In a large program a call
 * costs more, and the recorder's work comes on top.
 */
#define TIMED_COST_INSIDE 1.3
#define TIMED_COST 2.0
#define COUNTED_COST 0.2

/* A burst that adds no more than this moves nothing. */
#define TOLERATED_DEBT_NS (10.0 * NS_PER_MS)
#define LARGEST_DEBT_NS (200.0 * NS_PER_MS)

/* A nearly idle program may be slowed down as if it used this part of a CPU. */
#define LEAST_BUSY 0.05

/* The estimates get better as the added time shrinks, so one review cuts it by this much at most.
 */
#define LARGEST_CUT 8

/* Parts of the share. Moves aim well under it, so that the debt is paid off and the load may vary.
 */
#define AIM 0.6
#define LEAST_FOR_TIMED 0.15
#define MOST_FOR_UNTIMED 0.7 /* counts are exact and cheap, so they are the last to go */
#define AIM_FOR_UNTIMED 0.4

#define FEWEST_CALLS_TO_MOVE 16

struct candidate {
	uint64_t cost_ns; /* first, to sort by */
	uint64_t calls;
	uint32_t id;
};

struct candidates {
	struct candidate *items;
	size_t count, capacity;
};

struct review {
	struct candidates to_count, to_unpatch; /* the hottest is last */
	double inside_ns;                       /* what was added in the programs themselves */

	/* What was added in all, by what counting can save, what unpatching can, and what nothing
	 * can. */
	double timed_ns, untimed_ns, fixed_ns;
};

static const struct budget_function *function_of(struct budget *budget, uint32_t id)
{
	struct budget_function *function = &budget->functions.items[id];

	if (!function->is_known)
		budget->describe(budget->context, id, function);
	function->is_known = true;
	return function;
}

static void add_function(struct review *review, const struct budget_function *function, uint32_t id,
			 const struct function_load *calls, double call_ns)
{
	uint64_t untimed = calls->counted + calls->hidden;
	double timed_ns = (double)calls->timed * function->cost_factor * call_ns * TIMED_COST;
	double untimed_ns =
		(double)untimed * (function->untimed_factor ?: 1) * call_ns * COUNTED_COST;

	/*
	 * Timed calls that were on their way when the function was moved will not come again, and
	 * their CPU time may have been in the last review.
	 */
	timed_ns = function->step == BUDGET_TIMED ? timed_ns : 0;
	review->inside_ns += timed_ns * TIMED_COST_INSIDE / TIMED_COST + untimed_ns;
	*(function->last_step == BUDGET_TIMED ? &review->fixed_ns : &review->timed_ns) += timed_ns;
	*(function->last_step == BUDGET_UNPATCHED ? &review->untimed_ns : &review->fixed_ns) +=
		untimed_ns;
	if (function->last_step != BUDGET_TIMED && timed_ns && calls->timed >= FEWEST_CALLS_TO_MOVE)
		vec_push(&review->to_count, { (uint64_t)timed_ns, calls->timed, id });
	if (function->last_step == BUDGET_UNPATCHED && untimed >= FEWEST_CALLS_TO_MOVE)
		vec_push(&review->to_unpatch, { (uint64_t)untimed_ns, untimed, id });
}

static struct candidate take(struct budget *budget, struct candidates *candidates,
			     enum budget_step step, struct budget_moves *out)
{
	struct candidate hottest = candidates->items[--candidates->count];
	struct budget_function *function = &budget->functions.items[hottest.id];

	function->step = MAX(function->step, step);
	vec_push(out, { hottest.id, function->step });
	return hottest;
}

static void choose_to_unpatch(struct budget *budget, struct review *review, double room_ns,
			      struct budget_moves *out)
{
	struct candidates *candidates = &review->to_unpatch;

	if (review->untimed_ns <= room_ns * MOST_FOR_UNTIMED)
		return;
	sort_by_leading_key(candidates->items, candidates->count, sizeof(*candidates->items));
	while (candidates->count && review->untimed_ns > room_ns * AIM_FOR_UNTIMED)
		review->untimed_ns -=
			(double)take(budget, candidates, BUDGET_UNPATCHED, out).cost_ns;
}

/* Whether the new counts are affordable is for the next review, which has seen them. */
static void choose_to_count(struct budget *budget, struct review *review, double room_ns,
			    double call_ns, struct budget_moves *out)
{
	struct candidates *candidates = &review->to_count;
	double least_ns = MAX(room_ns * LEAST_FOR_TIMED, review->timed_ns / LARGEST_CUT);

	sort_by_leading_key(candidates->items, candidates->count, sizeof(*candidates->items));
	while (candidates->count &&
	       review->timed_ns > MAX(room_ns * AIM - review->untimed_ns, least_ns)) {
		struct candidate moved = take(budget, candidates, BUDGET_COUNTED, out);

		review->timed_ns -= (double)moved.cost_ns;
		review->untimed_ns += (double)moved.calls * call_ns * COUNTED_COST;
	}
}

void budget_review(struct budget *budget, struct load *load, uint64_t elapsed_ns, double call_ns,
		   struct budget_moves *out)
{
	struct review review = {};
	double cpu_ns = (double)load->cpu_ns;

	vec_resize(&budget->functions, MAX(budget->functions.count, load->functions.count));
	for (uint32_t id = 0; id < load->functions.count; id++) {
		const struct function_load *calls = &load->functions.items[id];

		if (calls->timed || calls->counted || calls->hidden)
			add_function(&review, function_of(budget, id), id, calls, call_ns);
	}
	load->functions.count = load->cpu_ns = 0;

	double own_ns =
		MAX(MAX(cpu_ns - review.inside_ns, cpu_ns / 10), (double)elapsed_ns * LEAST_BUSY);
	double allowed_ns = own_ns * budget->share;

	/* If what cannot move takes it all, the others still keep a part. */
	double room_ns = MAX(allowed_ns - review.fixed_ns, allowed_ns / 5);

	budget->allowed_ns += allowed_ns;
	budget->excess_ns += MAX(review.fixed_ns - allowed_ns, 0);
	budget->debt_ns += review.timed_ns + review.untimed_ns - room_ns;
	budget->debt_ns = MIN(MAX(budget->debt_ns, 0), LARGEST_DEBT_NS);
	if (budget->debt_ns > TOLERATED_DEBT_NS) {
		/* While tracing takes most of the time, the program's own may be underestimated. */
		double most_room_ns = room_ns * MAX(cpu_ns / 2 / own_ns, 1);

		/* A recorder that is behind reads counts a review later than their CPU time. */
		choose_to_unpatch(budget, &review, MAX(most_room_ns, budget->last_room_ns), out);
		choose_to_count(budget, &review, room_ns, call_ns, out);
	}
	budget->last_room_ns = room_ns;
	vec_free(&review.to_count);
	vec_free(&review.to_unpatch);
}
