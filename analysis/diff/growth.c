#include "analysis/diff/growth.h"

#include <math.h>

#include "analysis/diff/own_times.h"
#include "trace/counts.h"
#include "trace/sample.h"
#include "utils/clock.h"

#define FLOOR_CALLS 10
#define MINOR_CALLS_SHARE 0.001 /* of all calls. Less growth may come from a hash table's seed */
#define MINOR_CALLS_FACTOR 1.5
#define FLOOR_NS NS_PER_MS
#define FLOOR_SHARE 0.02 /* of the base's CPU time */

/* What the machine alone can add between equal runs, as a share of the base's figure. */
#define CPU_NOISE 0.5
#define BUSY_CPU_NOISE 1.0
#define SHARED_CORE_NOISE 1.2 /* two threads take twice the CPU time on the halves of one core */
#define WAIT_NOISE 1.0
#define COST_NOISE 0.5 /* of the overhead that was taken out */
#define SAMPLE_DEVIATIONS 3

#define BUSY_SHARE 0.1 /* of its CPU time, for which a run on a busy machine waited for a CPU */
#define LONGEST_WAKE_UP_NS (4 * NS_PER_MS)

/* Noise only ever adds time, so with enough calls the fast ones show what a call costs. */
#define FAST_PERCENTILE 10
#define FEWEST_CALLS_FOR_FAST 5
#define SHORTEST_FAST_NS NS_PER_US

/* A slow machine slows all functions, so those that did the same work in both runs measure it. */
#define SHORTEST_WITNESS_NS (200 * NS_PER_US)

struct growth_search {
	const struct recording *recordings[SIDE_COUNT];
	struct own_times_table tables[SIDE_COUNT];
	uint32_t *base_ids; /* by the other's namesake: its partner's, or NO_FUNCTION */
	double factor;      /* 1.1 for a limit of 10% */
	double floor_ns, floor_calls;
	double minor_calls; /* less growth than this must reach MINOR_CALLS_FACTOR */
	double cpu_noise;
	bool is_alone;         /* the later run had one thread */
	double period;         /* of a sample, or 0 for calls */
	VEC(double) slowdowns; /* of the witnesses, sorted */
	struct growths *out;
};

/* One function, or the sum of several. */
struct candidate {
	uint32_t ids[SIDE_COUNT];
	struct own_times *base, *other;
};

static bool exceeds(uint64_t base, uint64_t other, double factor, double floor)
{
	return (double)other > (double)base * factor && (double)other - (double)base >= floor;
}

static double time_floor(const struct growth_search *search, uint64_t time, uint64_t removed)
{
	double sampling_error = SAMPLE_DEVIATIONS * sqrt(2 * (double)time * search->period);

	return MAX(search->floor_ns, MAX(COST_NOISE * (double)removed, sampling_error));
}

/* By what factor a function's self time grew, or 0 if it is no witness of the machine's speed. */
static double slowdown_of(const struct own_times *base, const struct own_times *other)
{
	if (base->calls != other->calls ||
	    base->self < MAX(SHORTEST_WITNESS_NS, base->self_removed))
		return 0;
	return (double)other->self / (double)base->self;
}

static int compare_doubles(const void *one, const void *other)
{
	return COMPARE(*(const double *)one, *(const double *)other);
}

static void find_witnesses(struct growth_search *search)
{
	for (uint32_t id = 0; id < search->tables[SIDE_OTHER].count; id++) {
		uint32_t partner = search->base_ids[id];
		double slowdown =
			partner == NO_FUNCTION
				? 0
				: slowdown_of(&search->tables[SIDE_BASE].functions[partner],
					      &search->tables[SIDE_OTHER].functions[id]);

		if (slowdown > 0)
			vec_push(&search->slowdowns, slowdown);
	}
	vec_sort(&search->slowdowns, compare_doubles);
}

/* The median of the witnesses, without the one whose slowdown is `own`, if that is not 0. */
static double machine_slowdown(const struct growth_search *search, double own)
{
	size_t count = search->slowdowns.count - (own > 0);

	if (!count)
		return 1 + search->cpu_noise / (search->is_alone ? 2 : 1);

	const double *median = &search->slowdowns.items[(count - 1) / 2];

	return MIN(MAX(median[own > 0 && own <= *median], 1), 1 + search->cpu_noise);
}

static bool fast_calls_cost_more(const struct growth_search *search, struct own_times *base,
				 struct own_times *other)
{
	if (search->period ||
	    MIN(base->of_calls.count, other->of_calls.count) < FEWEST_CALLS_FOR_FAST)
		return false;

	uint64_t before = distribution_percentile(&base->of_calls, FAST_PERCENTILE);
	uint64_t after = distribution_percentile(&other->of_calls, FAST_PERCENTILE);
	double cpu_share = (double)base->self / (double)MAX(base->self + base->blocked, 1);
	double expected = 1 + cpu_share * (machine_slowdown(search, slowdown_of(base, other)) - 1);

	return before >= SHORTEST_FAST_NS &&
	       (double)after * (double)other->of_calls.count >
		       (double)before * (double)base->of_calls.count * expected * search->factor;
}

/* On a busy machine a thread wakes late, and one that waits for another is delayed with it. */
static uint64_t blocked_by_load(const struct growth_search *search,
				const struct candidate *candidate)
{
	uint64_t before = candidate->base->blocked, after = candidate->other->blocked;
	uint64_t most = search->tables[SIDE_OTHER].delayed;

	if (search->is_alone)
		most = search->out->was_busy ? candidate->other->blocks * LONGEST_WAKE_UP_NS : 0;
	return MIN(after - MIN(before, after), most);
}

static bool own_time_grew(const struct growth_search *search, const struct candidate *candidate)
{
	struct own_times *base = candidate->base, *other = candidate->other;
	uint64_t before = base->self + base->blocked, after = other->self + other->blocked;
	uint64_t unloaded = after - blocked_by_load(search, candidate);
	double floor = time_floor(search, after, MAX(base->self_removed, other->self_removed));
	double noise = search->cpu_noise * (double)base->self + WAIT_NOISE * (double)base->blocked;

	return exceeds(before, unloaded, search->factor, MAX(floor, noise)) ||
	       (exceeds(before, search->is_alone ? after : unloaded, search->factor, floor) &&
		fast_calls_cost_more(search, base, other));
}

static bool calls_grew(const struct growth_search *search, uint64_t before, uint64_t after)
{
	return exceeds(before, after, search->factor, search->floor_calls) &&
	       ((double)(after - before) >= search->minor_calls ||
		(double)after >= (double)before * MINOR_CALLS_FACTOR);
}

static const struct function *find_caller(const struct growth_search *search,
					  const struct candidate *candidate, enum growth_kind kind)
{
	const struct function *found = NULL;
	double most = 0;

	map_for_each(entry, &candidate->other->callers) {
		uint32_t caller = (uint32_t)entry->key;
		struct caller_times before =
			own_times_under(&search->tables[SIDE_BASE], candidate->ids[SIDE_BASE],
					search->base_ids[caller]);
		struct caller_times after = own_times_under(&search->tables[SIDE_OTHER],
							    candidate->ids[SIDE_OTHER], caller);
		double growth = kind == GROWTH_CALLS ? (double)after.calls - (double)before.calls
						     : (double)after.own - (double)before.own;

		if (growth > most && caller != candidate->ids[SIDE_OTHER]) {
			most = growth;
			found = recording_function(search->recordings[SIDE_OTHER], caller);
		}
	}
	return found;
}

static void add_growth(struct growth_search *search, const struct candidate *candidate,
		       enum growth_kind kind, uint64_t base, uint64_t other)
{
	uint32_t id = candidate->ids[SIDE_OTHER];

	vec_push(
		search->out,
		{ id == NO_FUNCTION ? NULL : recording_function(search->recordings[SIDE_OTHER], id),
		  kind == GROWTH_TOTAL_TIME ? NULL : find_caller(search, candidate, kind),
		  kind,
		  { base, other } });
}

static enum mark mark_of(const struct growth_search *search, const struct candidate *candidate)
{
	enum mark mark = MARK_NONE;

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (candidate->ids[side] != NO_FUNCTION)
			mark = MAX(mark, recording_function(search->recordings[side],
							    candidate->ids[side])
						 ->mark);
	}
	return mark;
}

static void judge(struct growth_search *search, const struct candidate *candidate)
{
	const struct own_times *base = candidate->base, *other = candidate->other;
	enum mark mark = search->period ? MARK_NONE : mark_of(search, candidate);

	if (mark >= MARK_UNTIMED)
		search->out->partly_counted++;
	else if (!search->period && calls_grew(search, base->calls, other->calls))
		add_growth(search, candidate, GROWTH_CALLS, base->calls, other->calls);
	if (mark || !search->out->has_compared_times)
		return;
	if (own_time_grew(search, candidate))
		add_growth(search, candidate, GROWTH_OWN_TIME, base->self + base->blocked,
			   other->self + other->blocked);
	else if (base->calls && exceeds(base->total_on_cpu, other->total_on_cpu,
					MAX(search->factor, 1 + search->cpu_noise),
					time_floor(search, other->total_on_cpu,
						   MAX(base->total_removed, other->total_removed))))
		add_growth(search, candidate, GROWTH_TOTAL_TIME, base->total_on_cpu,
			   other->total_on_cpu);
}

static struct own_times sum_of_unpaired(const struct growth_search *search, enum side side)
{
	struct own_times sum = {};

	for (uint32_t id = 0; id < search->tables[side].count; id++) {
		const struct own_times *times = &search->tables[side].functions[id];

		if (!recording_function(search->recordings[side], id)->is_unpaired)
			continue;
		sum.calls = counts_sum(sum.calls, times->calls);
		sum.self += times->self;
		sum.blocked += times->blocked;
		sum.blocks += times->blocks;
		sum.self_removed += times->self_removed;
	}
	return sum;
}

static bool has_run(const struct own_times *times)
{
	return times->calls || times->of_calls.count;
}

static void judge_all(struct growth_search *search)
{
	struct own_times none = {}, unpaired[] = { sum_of_unpaired(search, SIDE_BASE),
						   sum_of_unpaired(search, SIDE_OTHER) };

	for (uint32_t id = 0; id < search->tables[SIDE_OTHER].count; id++) {
		uint32_t partner = search->base_ids[id];
		struct candidate candidate = {
			{ partner, id },
			partner == NO_FUNCTION ? &none
					       : &search->tables[SIDE_BASE].functions[partner],
			&search->tables[SIDE_OTHER].functions[id],
		};

		if (has_run(candidate.other) &&
		    !recording_function(search->recordings[SIDE_OTHER], id)->is_unpaired)
			judge(search, &candidate);
	}
	judge(search, &(struct candidate){ { NO_FUNCTION, NO_FUNCTION },
					   &unpaired[SIDE_BASE],
					   &unpaired[SIDE_OTHER] });
}

/* The total of every caller grows with the own time of one function. */
static void drop_explained_totals(struct growths *growths)
{
	bool is_explained = false;
	size_t kept = 0;

	vec_for_each(growth, growths)
		is_explained |= growth->kind == GROWTH_OWN_TIME;
	vec_for_each(growth, growths) {
		if (!is_explained || growth->kind != GROWTH_TOTAL_TIME)
			growths->items[kept++] = *growth;
	}
	growths->count = kept;
}

static int compare_growths(const void *left, const void *right)
{
	const struct growth *one = left, *other = right;

	return COMPARE(one->kind == GROWTH_CALLS, other->kind == GROWTH_CALLS)
		       ?: COMPARE(other->values[SIDE_OTHER] - other->values[SIDE_BASE],
				  one->values[SIDE_OTHER] - one->values[SIDE_BASE])
		       ?: COMPARE((uintptr_t)one->function, (uintptr_t)other->function);
}

static bool has_any_function(const struct own_times_table *table)
{
	for (size_t id = 0; id < table->count; id++) {
		if (has_run(&table->functions[id]))
			return true;
	}
	return false;
}

static double count_calls(const struct own_times_table *table)
{
	double calls = 0;

	for (size_t id = 0; id < table->count; id++)
		calls += (double)table->functions[id].calls;
	return calls;
}

void growths_find(const struct analysis *const sides[SIDE_COUNT], const struct growth_limit *limit,
		  struct growths *out)
{
	struct growth_search search = { .factor = 1 + limit->percent / 100, .out = out };

	*out = (struct growths){ .has_compared = true, .has_compared_times = true };
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct recording *recording = sides[side]->recording;
		double period = (double)catalog_number(&recording->catalog, SAMPLE_PERIOD_FACT);

		search.recordings[side] = recording;
		own_times_collect(recording, &sides[side]->walk, &search.tables[side]);
		out->has_compared &= has_any_function(&search.tables[side]);
		out->has_compared_times &= !recording->has_no_times;
		out->was_busy |= (double)search.tables[side].delayed >
				 BUSY_SHARE * (double)search.tables[side].on_cpu;
		if (sides[side]->walk.of_samples)
			search.period = MAX(search.period, MAX(period, 1));
	}
	search.is_alone = search.recordings[SIDE_OTHER]->catalog.tasks.count == 1;
	search.cpu_noise = !out->was_busy    ? CPU_NOISE
			   : search.is_alone ? BUSY_CPU_NOISE
					     : SHARED_CORE_NOISE;
	search.minor_calls =
		limit->floor_calls ? 0 : MINOR_CALLS_SHARE * count_calls(&search.tables[SIDE_BASE]);
	search.floor_calls = (double)(limit->floor_calls ?: FLOOR_CALLS);
	search.floor_ns =
		limit->floor_ns
			? (double)limit->floor_ns
			: MAX(FLOOR_NS, FLOOR_SHARE * (double)search.tables[SIDE_BASE].on_cpu);
	search.base_ids =
		pairing_find_partners(search.recordings[SIDE_OTHER], search.recordings[SIDE_BASE]);
	find_witnesses(&search);
	if (search.slowdowns.count && out->has_compared_times)
		out->slowdown_percent = 100 * (machine_slowdown(&search, 0) - 1);
	judge_all(&search);
	vec_free(&search.slowdowns);
	drop_explained_totals(out);
	vec_sort(out, compare_growths);
	free(search.base_ids);
	own_times_free(&search.tables[SIDE_BASE]);
	own_times_free(&search.tables[SIDE_OTHER]);
}
