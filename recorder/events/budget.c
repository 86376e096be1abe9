#include "recorder/events/budget.h"

#include "utils/clock.h"
#include "utils/sort.h"

/*
 * In units of a timed call as a program measures it, with warm caches. In a large program a call
 * costs more, and the recorder's work comes on top.
 */
#define TIMED_COST_INSIDE 1.3
#define TIMED_COST 2.0
#define COUNTED_COST 0.15

/* A burst that adds no more than this moves nothing. */
#define TOLERATED_DEBT_NS (10.0 * NS_PER_MS)

/* A nearly idle program may be slowed down as if it used this part of a CPU. */
#define LEAST_BUSY 0.05

/* The estimates get better as the added time shrinks, so one review cuts it by this much at most.
 */
#define LARGEST_CUT 4
#define AIM 0.8 /* of the share, to leave room for the load to vary */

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
	double added_ns, inside_ns;
	double fixed_ns;   /* of what is added: what no move can save */
	double untimed_ns; /* and what unpatching can */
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
	double untimed_ns = (double)untimed * call_ns * COUNTED_COST;

	review->inside_ns += timed_ns * TIMED_COST_INSIDE / TIMED_COST + untimed_ns;

	/* Timed calls that were on their way when the function was moved will not come again. */
	timed_ns = function->step == BUDGET_TIMED ? timed_ns : 0;
	review->added_ns += timed_ns + untimed_ns;
	if (function->last_step == BUDGET_TIMED)
		review->fixed_ns += timed_ns;
	else if (timed_ns && calls->timed >= FEWEST_CALLS_TO_MOVE)
		vec_push(&review->to_count, { (uint64_t)timed_ns, calls->timed, id });
	if (function->last_step != BUDGET_UNPATCHED) {
		review->fixed_ns += untimed_ns;
	} else if (untimed >= FEWEST_CALLS_TO_MOVE) {
		review->untimed_ns += untimed_ns;
		vec_push(&review->to_unpatch, { (uint64_t)untimed_ns, untimed, id });
	}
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

/* Counts are cheap and exact, so they are given up only where they take half of the aim. */
static void choose_moves(struct budget *budget, struct review *review, double aim_ns,
			 double call_ns, struct budget_moves *out)
{
	double left_ns = review->added_ns - review->fixed_ns, newly_counted_ns = 0;

	sort_by_leading_key(review->to_count.items, review->to_count.count,
			    sizeof(struct candidate));
	sort_by_leading_key(review->to_unpatch.items, review->to_unpatch.count,
			    sizeof(struct candidate));

	/* Whether new counts are affordable is for the next review, which has seen them. */
	while (left_ns + MIN(newly_counted_ns, aim_ns / 2) > aim_ns) {
		if (review->to_unpatch.count && review->untimed_ns > aim_ns / 2) {
			double saved_ns =
				(double)take(budget, &review->to_unpatch, BUDGET_UNPATCHED, out)
					.cost_ns;

			review->untimed_ns -= saved_ns;
			left_ns -= saved_ns;
		} else if (review->to_count.count) {
			struct candidate moved =
				take(budget, &review->to_count, BUDGET_COUNTED, out);

			left_ns -= (double)moved.cost_ns;
			newly_counted_ns += (double)moved.calls * call_ns * COUNTED_COST;
		} else {
			break;
		}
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
	double allowed_ns = own_ns * budget->share, movable_ns = review.added_ns - review.fixed_ns;

	/* If what cannot move takes it all, the others still keep a part. */
	double room_ns = MAX(allowed_ns - review.fixed_ns, allowed_ns / 5);

	budget->allowed_ns += allowed_ns;
	budget->excess_ns += MAX(review.fixed_ns - allowed_ns, 0);
	budget->debt_ns = MAX(budget->debt_ns + movable_ns - room_ns, 0);
	if (budget->debt_ns > TOLERATED_DEBT_NS) {
		choose_moves(budget, &review, MAX(room_ns * AIM, movable_ns / LARGEST_CUT), call_ns,
			     out);
		budget->debt_ns = TOLERATED_DEBT_NS;
	}
	vec_free(&review.to_count);
	vec_free(&review.to_unpatch);
}
