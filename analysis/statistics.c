#include "analysis/statistics.h"

#include <malloc.h>
#include <math.h>

#include "analysis/step_maker_plain.h"
#include "trace/counts.h"
#include "trace/sample.h"

#define IDLE_CPU_SHARE 10 /* an idle function is on a CPU for under one part in so many */

/* One thread's share. */
struct tally {
	const struct statistics_options *options;
	const struct recording *recording;
	uint32_t *rows; /* by function: its place in `statistics`, from 1 */
	struct statistics statistics;
};

static inline void measure_spread(struct measure *measure, uint64_t value, uint64_t time)
{
	measure->square_sum += (double)(int64_t)value * (double)(int64_t)value;
	if (unlikely(value <= measure->min) && (value < measure->min || time < measure->min_time)) {
		measure->min = value;
		measure->min_time = time;
	}
	if (unlikely(value >= measure->max) && (value > measure->max || time < measure->max_time)) {
		measure->max = value;
		measure->max_time = time;
	}
}

static void measure_merge(struct measure *into, const struct measure *from)
{
	double square_sum = into->square_sum;

	measure_spread(into, from->min, from->min_time);
	measure_spread(into, from->max, from->max_time);
	into->sum += from->sum;
	into->square_sum = square_sum + from->square_sum;
}

uint64_t measure_mean(const struct measure *measure, uint64_t spans)
{
	return spans ? measure->sum / spans : 0;
}

double measure_deviation(const struct measure *measure, uint64_t spans, bool truncates_mean)
{
	if (spans < 2 || measure->sum < spans)
		return 0;

	double mean = truncates_mean ? (double)measure_mean(measure, spans)
				     : (double)measure->sum / (double)spans;
	double variance = measure->square_sum / (double)spans - mean * mean;

	return 100 * sqrt(MAX(variance, 0) / (double)spans) / mean;
}

static void cpu_set_add(struct cpu_set *set, size_t word, uint64_t bits)
{
	if (word >= set->count)
		vec_resize(set, word + 1);
	set->items[word] |= bits;
}

static struct function_details *new_details(const struct tally *tally)
{
	const struct measure none = { .min = UINT64_MAX, .max_time = UINT64_MAX };

	if (tally->options->wants_sums_only)
		return NULL;

	struct function_details *details = xmalloc(sizeof(*details));

	*details = (struct function_details){
		none, none, .truncates_mean = tally->recording->conventions.report.truncates_mean
	};
	return details;
}

static void find_row(struct tally *tally, uint32_t function)
{
	uint32_t *row = &tally->rows[recording_function(tally->recording, function)->namesake];

	if (!*row) {
		vec_push(&tally->statistics,
			 { .details = new_details(tally), .function = function });
		*row = tally->statistics.count;
	}
	tally->rows[function] = *row;
}

static inline struct function_statistics *row_of(struct tally *tally, uint32_t function)
{
	if (unlikely(!tally->rows[function]))
		find_row(tally, function);
	return &tally->statistics.items[tally->rows[function] - 1];
}

static inline void note_return(struct function_statistics *row, uint64_t time, uint32_t function)
{
	if (likely(time >= row->last_time)) {
		row->last_time = time;
		row->function = function;
	}
}

static inline void add_sums(struct function_statistics *row, const struct step *step,
			    const struct call_times *times)
{
	uint64_t is_outermost = !step->frame->is_recursive;

	row->calls += step->is_call;
	row->spans++;
	row->self += times->self;
	row->outermost_total += is_outermost * times->total;
	row->total_removed += is_outermost * times->total_removed;
	row->self_removed += times->self_removed;
	note_return(row, step->time, step->id);
}

static bool add_counted_calls(struct tally *tally, const struct step *step)
{
	struct function_statistics *row = row_of(tally, step->id);

	row->calls = counts_sum(row->calls, step->counted_calls);
	return true;
}

static bool count_exit(void *context, const struct step *step)
{
	if (step->kind == STEP_COUNTED)
		return add_counted_calls(context, step);
	if (step->kind != STEP_EXIT || !step->is_timed)
		return true;

	struct tally *tally = context;
	struct function_statistics *row = row_of(tally, step->id);
	struct function_details *details = row->details;
	uint64_t entry_time = step->frame->entry_time;
	const struct call_times times = step->times;

	add_sums(row, step, &times);
	details->total.sum += times.total;
	details->self.sum += times.self;
	details->off_cpu += !step->frame->is_recursive * MIN(times.off_cpu, times.total);
	measure_spread(&details->total, times.total, entry_time);
	measure_spread(&details->self, times.self, entry_time);
	if (unlikely(details->total.max_time == entry_time && details->total.max == times.total))
		details->slowest_task = step->task->id;
	if (tally->options->wants_distribution)
		distribution_add(&details->totals, times.total);
	if (tally->options->wants_cpus && step->task->cpu >= 0)
		cpu_set_add(&details->cpus, (size_t)step->task->cpu / 64,
			    1ULL << step->task->cpu % 64);
	return true;
}

/* The same, with no more than a plain report needs. */
static bool sum_exit(void *context, const struct step *step)
{
	if (step->kind == STEP_COUNTED)
		return add_counted_calls(context, step);
	if (step->kind != STEP_EXIT || !step->is_timed)
		return true;
	add_sums(row_of(context, step->id), step, &step->times);
	return true;
}

PLAIN_LOOP(count_plain_exits, count_exit)
PLAIN_LOOP(sum_plain_exits, sum_exit)

static void merge_details(struct function_details *into, const struct function_details *from)
{
	into->off_cpu += from->off_cpu;
	measure_merge(&into->total, &from->total);
	measure_merge(&into->self, &from->self);
	if (into->total.max_time == from->total.max_time && into->total.max == from->total.max)
		into->slowest_task = from->slowest_task;
	distribution_merge(&into->totals, &from->totals);
}

static void merge_row(struct function_statistics *into, const struct function_statistics *from)
{
	into->calls = counts_sum(into->calls, from->calls);
	into->spans += from->spans;
	into->outermost_total += from->outermost_total;
	into->self += from->self;
	into->total_removed += from->total_removed;
	into->self_removed += from->self_removed;
	note_return(into, from->last_time, from->function);
	if (into->details && from->spans)
		merge_details(into->details, from->details);
}

/* Frees all but the largest, which gets the sum. So the fewest rows exist twice meanwhile. */
static struct tally *merge_tallies(struct tally *tallies, size_t count)
{
	struct tally *largest = tallies;

	for (struct tally *tally = tallies; tally < tallies + count; tally++) {
		if (tally->statistics.count > largest->statistics.count)
			largest = tally;
	}
	for (struct tally *tally = tallies; tally < tallies + count; tally++) {
		if (tally == largest)
			continue;
		free(tally->rows);
		vec_for_each(row, &tally->statistics)
			merge_row(row_of(largest, row->function), row);
		statistics_free(&tally->statistics);
	}
	return largest;
}

struct estimate {
	struct tally *tally;
	bool compensates;
	bool has_innermost; /* the current sample's innermost timed frame has been seen */
	uint64_t removed_ns;
};

static uint64_t take_out(uint64_t *sum, uint64_t *removed, uint64_t time)
{
	time = MIN(time, *sum);
	*sum -= time;
	*removed += time;
	return time;
}

/* What counting costs is in the times of the timed calls, and not in the estimates. */
static void take_out_stub(struct estimate *estimate, struct function_statistics *row,
			  const struct step *step)
{
	if (!step->frame->is_recursive)
		take_out(&row->outermost_total, &row->total_removed, step->times.total);
	if (!estimate->has_innermost)
		estimate->removed_ns += take_out(&row->self, &row->self_removed, step->times.total);
	estimate->has_innermost = true;
}

static bool add_sampled_time(void *context, const struct step *step)
{
	struct estimate *estimate = context;
	struct tally *tally = estimate->tally;
	const struct function *function = recording_function(tally->recording, step->id);

	estimate->has_innermost &= step->kind == STEP_EXIT;
	if (step->kind != STEP_EXIT || !tally->rows[function->namesake] || function->is_inlined)
		return true;

	struct function_statistics *row = row_of(tally, function->namesake);

	if (step->frame->is_sampled && !step->frame->is_recursive && function->mark)
		row->outermost_total += step->times.total;
	else if (!step->frame->is_sampled && step->is_in_stub && estimate->compensates)
		take_out_stub(estimate, row, step);
	return true;
}

/* Skipped under a filter, since a sample does not say whether its call would have passed. */
static void estimate_untimed(const struct recording *recording, const struct walk_options *given,
			     struct tally *tally)
{
	struct estimate estimate = { tally, .compensates = call_cost_whole(given->cost) };
	struct walk_options options = *given;

	if (!catalog_has_marks(&recording->catalog) ||
	    !catalog_fact(&recording->catalog, SAMPLE_PERIOD_FACT) || options.of_samples ||
	    (options.rules && !filter_rules_keep_all(options.rules)))
		return;
	options.of_samples = true;
	options.losses = NULL;
	walk(recording, &options, add_sampled_time, &estimate);
	if (given->losses)
		given->losses->removed_ns += estimate.removed_ns;
}

/* malloc keeps the pages of freed tables by function: 30 MB for a million functions. */
static void release_freed_tables(void)
{
	malloc_trim(0);
}

void statistics_collect(const struct recording *recording, const struct walk_options *walk_options,
			const struct statistics_options *options, struct statistics *out)
{
	size_t function_count = recording->catalog.functions.count;
	/* A piece of a task cannot know which CPU it starts on. */
	size_t thread_count = options->wants_cpus ? 1 : walk_thread_count(recording);
	struct tally tallies[WALK_MOST_THREADS];
	void *contexts[WALK_MOST_THREADS];
	struct walk_options with_loop = *walk_options;

	for (size_t i = 0; i < MAX(thread_count, 1); i++) {
		tallies[i] = (struct tally){ options, recording,
					     .rows = xcalloc(function_count, sizeof(uint32_t)) };
		/* Pages that stay untouched cost nothing, and growing would leave old copies
		 * behind. */
		vec_reserve(&tallies[i].statistics, function_count);
		contexts[i] = &tallies[i];
	}
	with_loop.compensates = with_loop.wants_counted_calls = true;
	with_loop.plain_loop = options->wants_sums_only ? sum_plain_exits : count_plain_exits;
	walk_in_parallel(recording, &with_loop, options->wants_sums_only ? sum_exit : count_exit,
			 contexts, thread_count);
	release_freed_tables();

	struct tally *sum = merge_tallies(tallies, thread_count);

	estimate_untimed(recording, walk_options, sum);
	free(sum->rows);
	release_freed_tables();
	*out = sum->statistics;
}

void statistics_free(struct statistics *statistics)
{
	vec_for_each(row, statistics) {
		if (!row->details)
			continue;
		distribution_free(&row->details->totals);
		vec_free(&row->details->cpus);
		free(row->details);
	}
	vec_free(statistics);
}

bool statistics_have_idle_threads(const struct recording *recording,
				  const struct statistics *statistics)
{
	uint64_t longest = 0, longest_idle = 0, blocked = 0;
	size_t thread_count = 0;

	catalog_for_each_thread(task, &recording->catalog)
		thread_count++;
	vec_for_each(row, statistics) {
		uint64_t total = row->outermost_total;

		if (recording_is_waiting(recording, row->function)) {
			blocked += recording_is_blocked(recording, row->function) ? total : 0;
			continue;
		}
		longest = MAX(longest, total);
		if (row->details->off_cpu > total - total / IDLE_CPU_SHARE)
			longest_idle = MAX(longest_idle, total);
	}
	return thread_count > 1 && blocked && !recording->has_no_times &&
	       (blocked >= longest || longest_idle >= longest / 2);
}
