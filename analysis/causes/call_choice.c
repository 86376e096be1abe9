#include "analysis/causes/call_choice.h"

#include "analysis/step_maker_plain.h"
#include "utils/sort.h"

#define MOST_SLOW_CALLS 200000
#define SAMPLE_SIZE 4096
#define FEWEST_TO_TRIM 8

/* One thread's share. */
struct chooser {
	const bool *is_target;
	bool takes_runs;
	uint64_t from;
	size_t most_slow;
	uint64_t least_ns;
	struct chosen_call floor; /* one that ranks after it cannot be among the slowest any more */
	unsigned sample_shift;    /* one call in 2^this is in the sample */
	uint64_t call_count, partial_count, slow_count;
	uint64_t suspended_count; /* of the partial calls */
	struct chosen_calls slow, sample;
};

static inline bool is_sampled(uint32_t task, uint64_t start, unsigned shift)
{
	uint64_t hash = call_choice_key(task, start) * 0xff51afd7ed558ccd;

	return (hash ^ hash >> 32) * 0xc4ceb9fe1a85ec53 <= UINT64_MAX >> shift;
}

static void thin_sample(struct chooser *chooser, unsigned shift)
{
	size_t kept = 0;

	chooser->sample_shift = MIN(shift, 63);
	vec_for_each(call, &chooser->sample)
		if (is_sampled(call->task, call->start, chooser->sample_shift) &&
		    (shift < 64 || kept < SAMPLE_SIZE))
			chooser->sample.items[kept++] = *call;
	chooser->sample.count = kept;
}

static int compare_slowest_first(const void *left, const void *right)
{
	const struct chosen_call *one = left, *other = right;

	return COMPARE(other->duration, one->duration) ?: COMPARE(one->start, other->start) ?: COMPARE(one->task, other->task);
}

/* Of calls that tie, the first stay, so that it does not matter which thread read them. */
static void drop_faster_half(struct chooser *chooser)
{
	struct chosen_calls *slow = &chooser->slow;
	const size_t size = sizeof(*slow->items), dropped = slow->count - chooser->most_slow;

	sort_by_leading_key(slow->items, slow->count, size);

	uint64_t floor = slow->items[dropped].duration;
	size_t first_tie = floor ? sort_count_up_to(slow->items, dropped, size, floor - 1) : 0;
	size_t ties_end = sort_count_up_to(slow->items, slow->count, size, floor);
	size_t kept_ties = ties_end - dropped;

	qsort(slow->items + first_tie, ties_end - first_tie, size, compare_slowest_first);
	memmove(slow->items, slow->items + first_tie, kept_ties * size);
	memmove(slow->items + kept_ties, slow->items + ties_end, (slow->count - ties_end) * size);
	slow->count = chooser->most_slow;
	chooser->floor = slow->items[kept_ties - 1];
}

static inline bool may_be_slow(const struct chooser *chooser, uint64_t duration, uint64_t start)
{
	return duration > chooser->floor.duration ||
	       (duration == chooser->floor.duration && start <= chooser->floor.start);
}

static __attribute__((noinline)) void keep_call(struct chooser *chooser, struct chosen_call call)
{
	if (may_be_slow(chooser, call.duration, call.start))
		vec_push(&chooser->slow, call);
	if (chooser->slow.count == 2 * chooser->most_slow)
		drop_faster_half(chooser);
	if (is_sampled(call.task, call.start, chooser->sample_shift))
		vec_push(&chooser->sample, call);
	if (chooser->sample.count >= 2 * SAMPLE_SIZE)
		thin_sample(chooser, chooser->sample_shift + 1);
}

static bool take_exit(void *context, const struct step *step)
{
	struct chooser *chooser = context;

	if (step->kind != STEP_EXIT || !chooser->is_target[step->id] || step->frame->is_recursive ||
	    !step->is_timed)
		return true;

	uint64_t start = step->frame->entry_time, duration = step->times.total;
	bool has_start = step->frame->cause == FRAME_NORMAL ||
			 (step->frame->cause == FRAME_RESUMED && chooser->takes_runs);
	bool is_suspended = step->cause == FRAME_SUSPENDED && !chooser->takes_runs;

	if (unlikely(!has_start || step->is_unfinished || is_suspended ||
		     step->cause == FRAME_INHERITED || start < chooser->from)) {
		chooser->partial_count += has_start;
		chooser->suspended_count += has_start && is_suspended;
		return true;
	}
	chooser->call_count++;
	chooser->slow_count += duration >= chooser->least_ns;
	if (may_be_slow(chooser, duration, start) ||
	    is_sampled(step->task->id, start, chooser->sample_shift))
		keep_call(chooser, (struct chosen_call){ duration, start, step->time,
							 step->task->id, step->id });
	return true;
}

PLAIN_LOOP(take_plain_exits, take_exit)

static void merge(struct chooser *into, struct chooser *from)
{
	into->call_count += from->call_count;
	into->partial_count += from->partial_count;
	into->suspended_count += from->suspended_count;
	into->slow_count += from->slow_count;
	into->sample_shift = MAX(into->sample_shift, from->sample_shift);
	vec_for_each(call, &from->slow)
		vec_push(&into->slow, *call);
	vec_for_each(call, &from->sample)
		vec_push(&into->sample, *call);
	vec_free(&from->slow);
	vec_free(&from->sample);
}

static void choose_typical(struct chooser *all, struct call_choice *choice)
{
	auto_cleanup(map_free) struct map slow = {};
	struct chosen_calls *rest = &choice->typical;

	thin_sample(all, all->sample_shift);
	while (all->sample.count > SAMPLE_SIZE)
		thin_sample(all, all->sample_shift + 1);
	vec_for_each(call, &choice->slow)
		map_insert(&slow, call_choice_key(call->task, call->start));
	vec_for_each(call, &all->sample)
		if (all->least_ns ? call->duration < all->least_ns
				  : !map_find(&slow, call_choice_key(call->task, call->start)))
			vec_push(rest, *call);
	vec_sort(rest, compare_slowest_first);
	if (rest->count < FEWEST_TO_TRIM)
		return;

	size_t quarter = rest->count / 4;

	rest->count -= 2 * quarter;
	memmove(rest->items, rest->items + quarter, rest->count * sizeof(*rest->items));
}

bool *call_choice_targets(const struct recording *recording, uint32_t namesake)
{
	bool *targets = xcalloc(recording->catalog.functions.count, sizeof(*targets));

	for (uint32_t id = 0; id < recording->catalog.functions.count; id++)
		targets[id] = recording_function(recording, id)->namesake == namesake;
	return targets;
}

/* Returns how many calls it left out because they were suspended. */
static uint64_t choose(const struct recording *recording, const struct walk_options *options,
		       uint32_t namesake, uint64_t least_ns, bool takes_runs,
		       struct call_choice *out)
{
	auto_free bool *is_target = call_choice_targets(recording, namesake);
	size_t thread_count = walk_thread_count(recording);
	size_t most_slow = least_ns ? MOST_SLOW_CALLS
				    : MIN(recording->record_count / 2 / 100 + 1, MOST_SLOW_CALLS);
	struct chooser choosers[WALK_MOST_THREADS] = {}, *all = choosers;
	void *contexts[WALK_MOST_THREADS];
	struct walk_options with_loop = *options;

	for (size_t i = 0; i < thread_count; i++) {
		choosers[i] = (struct chooser){
			is_target, takes_runs, options->from,
			most_slow, least_ns,   .floor = { least_ns, .start = UINT64_MAX }
		};
		contexts[i] = &choosers[i];
	}
	with_loop.compensates = true;
	with_loop.plain_loop = take_plain_exits;
	walk_in_parallel(recording, &with_loop, take_exit, contexts, thread_count);
	for (size_t i = 1; i < thread_count; i++)
		merge(all, &choosers[i]);

	*out = (struct call_choice){ all->call_count, all->partial_count,
				     least_ns ? all->slow_count : (all->call_count + 99) / 100,
				     .slow = all->slow, .is_of_runs = takes_runs };
	all->most_slow = MIN(out->slow_count, most_slow);
	if (all->most_slow && all->slow.count > 2 * all->most_slow)
		drop_faster_half(all);
	out->slow.count = all->slow.count;
	vec_sort(&out->slow, compare_slowest_first);
	out->slow.count = MIN(out->slow.count, all->most_slow);
	choose_typical(all, out);
	vec_free(&all->sample);
	return all->suspended_count;
}

void call_choice_make(const struct recording *recording, const struct walk_options *options,
		      uint32_t namesake, uint64_t least_ns, struct call_choice *out)
{
	uint64_t suspended_count = choose(recording, options, namesake, least_ns, false, out);
	struct walk_options again = *options;

	if (suspended_count <= out->call_count)
		return;
	again.losses = NULL;
	call_choice_free(out);
	choose(recording, &again, namesake, least_ns, true, out);
}

void call_choice_free(struct call_choice *choice)
{
	vec_free(&choice->slow);
	vec_free(&choice->typical);
}
