#include "analysis/activity.h"

#include "analysis/counted_calls.h"
#include "analysis/distribution.h"
#include "trace/filter/counts_filter.h"

#define SLICES 5

struct tally {
	uint64_t calls, self, total, longest;
	struct distribution durations;
};

struct slice {
	uint64_t start_time;       /* 0 if it is not in use */
	VEC(struct tally) tallies; /* by function */
};

struct frame {
	uint64_t entry_time;
	uint64_t removed_before; /* the thread's, at the entry */
	uint32_t function;
	bool is_call;
};

struct thread {
	VEC(struct frame) frames;
	uint64_t counted_until;
	uint64_t owed, removed; /* of the tracer's cost: still to take out, and taken out */
	bool is_off_cpu;
};

struct activity {
	const struct recording *recording;
	struct filter_rules *rules;
	uint32_t functions_in_rules;
	bool has_left_out_counted_calls;
	uint64_t slice_ns, now;
	struct call_cost cost;
	bool is_prompt;
	struct slice slices[SLICES], *current;
	VEC(struct thread) threads; /* by task */
};

struct activity *activity_new(const struct recording *recording, struct filter_rules *rules,
			      uint64_t window_ns, bool is_prompt)
{
	struct activity *activity = xcalloc(1, sizeof(*activity));

	activity->recording = recording;
	activity->rules = rules;
	activity->slice_ns = window_ns / SLICES;
	activity->is_prompt = is_prompt;
	activity->current = activity->slices;
	return activity;
}

static void clear_slice(struct slice *slice)
{
	vec_for_each(tally, &slice->tallies)
		distribution_free(&tally->durations);
	vec_free(&slice->tallies);
}

void activity_free(struct activity *activity)
{
	for (size_t i = 0; i < SLICES; i++)
		clear_slice(&activity->slices[i]);
	vec_for_each(thread, &activity->threads)
		vec_free(&thread->frames);
	vec_free(&activity->threads);
	free(activity);
}

static inline struct tally *tally_of(struct activity *activity, uint32_t function)
{
	struct slice *slice = activity->current;

	if (unlikely(function >= slice->tallies.count))
		vec_resize(&slice->tallies, activity->recording->catalog.functions.count);
	return &slice->tallies.items[function];
}

static inline void count_until(struct activity *activity, struct thread *thread, uint64_t time)
{
	uint64_t length = time - MIN(thread->counted_until, time);
	uint64_t taken = call_cost_take(activity->cost, &thread->owed, length);

	if (thread->frames.count && !thread->is_off_cpu)
		tally_of(activity, vec_last(&thread->frames).function)->self += length - taken;
	thread->removed += taken;
	thread->counted_until += length;
}

static inline void count_call(struct activity *activity, const struct thread *thread,
			      const struct frame *frame, uint64_t time)
{
	struct tally *tally = tally_of(activity, frame->function);
	uint64_t duration = time - frame->entry_time;

	duration -= MIN(thread->removed - frame->removed_before, duration);
	tally->calls++;
	tally->total += duration;
	tally->longest = MAX(tally->longest, duration);
	distribution_add(&tally->durations, duration);
}

static void take_counts(struct activity *activity, const struct record *event)
{
	const struct recording *recording = activity->recording;
	struct cursor counts = counted_calls_of(event);

	while (activity->functions_in_rules < recording->catalog.functions.count)
		walk_add_to_rules(activity->rules, recording, activity->functions_in_rules++);
	for (struct function_count count; counted_calls_next(recording, &counts, &count);) {
		enum counts_verdict verdict = counts_filter_judge(activity->rules, count.function);
		struct tally *tally = tally_of(activity, count.function);

		if (verdict == COUNTS_KEPT)
			tally->calls = counts_sum(tally->calls, count.calls);
		activity->has_left_out_counted_calls |= verdict == COUNTS_UNDECIDABLE;
	}
}

void activity_take(struct activity *activity, uint32_t task, const struct record *record)
{
	if (unlikely(is_counts_event(activity->recording, record)))
		return take_counts(activity, record);
	if (unlikely(task >= activity->threads.count))
		vec_resize(&activity->threads, task + 1);

	struct thread *thread = &activity->threads.items[task];

	if (record->kind <= RECORD_EXIT)
		thread->owed +=
			record->kind == RECORD_EXIT ? activity->cost.inner : activity->cost.outer;
	count_until(activity, thread, record->time);
	thread->is_off_cpu = false;
	if (record->kind == RECORD_ENTRY) {
		vec_push(&thread->frames, { record->time, thread->removed, record->id,
					    record->cause == FRAME_NORMAL });
	} else if (record->kind == RECORD_EXIT) {
		const struct frame *frame = &thread->frames.items[--thread->frames.count];

		if (frame->is_call && record->cause != FRAME_INHERITED)
			count_call(activity, thread, frame, record->time);
	} else if (record->kind == RECORD_EVENT) {
		enum event_role role = recording_event(activity->recording, record->id)->role;

		thread->is_off_cpu = event_leaves_cpu(role);
	}
}

void activity_set_cost(struct activity *activity, struct call_cost cost)
{
	activity->cost = cost;
}

void activity_end_task(struct activity *activity, uint32_t task)
{
	if (task < activity->threads.count)
		vec_free(&activity->threads.items[task].frames);
}

static void count_open_calls(struct activity *activity)
{
	vec_for_each(thread, &activity->threads) {
		if (activity->is_prompt)
			count_until(activity, thread, activity->now);
	}
}

void activity_advance(struct activity *activity, uint64_t now)
{
	activity->now = MAX(activity->now, now);
	activity->current->start_time = activity->current->start_time ?: now;
	if (activity->now - activity->current->start_time < activity->slice_ns)
		return;
	count_open_calls(activity);
	activity->current = &activity->slices[(activity->current - activity->slices + 1) % SLICES];
	clear_slice(activity->current);
	activity->current->start_time = activity->now;
}

static struct activity_row row_of(const struct activity *activity, uint32_t function)
{
	struct activity_row row = { .function = function };
	struct distribution durations = {};

	for (size_t i = 0; i < SLICES; i++) {
		if (function >= activity->slices[i].tallies.count)
			continue;

		const struct tally *tally = &activity->slices[i].tallies.items[function];

		row.calls = counts_sum(row.calls, tally->calls);
		row.self += tally->self;
		row.mean += tally->total;
		row.longest = MAX(row.longest, tally->longest);
		distribution_merge(&durations, &tally->durations);
	}

	uint64_t p99 = distribution_percentile(&durations, 99);

	row.mean /= MAX(durations.count, 1);
	row.p99 = MIN(p99, row.longest);
	row.has_times = row.self || durations.count;
	distribution_free(&durations);
	if (activity->recording->has_no_times)
		return (struct activity_row){ function, .calls = row.calls };
	return row;
}

void activity_sum(struct activity *activity, struct activity_rows *out)
{
	count_open_calls(activity);
	out->count = out->span = 0;
	out->lacks_counted_calls = activity->has_left_out_counted_calls;
	for (size_t i = 0; i < SLICES; i++) {
		if (activity->slices[i].start_time)
			out->span = MAX(out->span, activity->now - activity->slices[i].start_time);
	}
	for (uint32_t id = 0; id < activity->recording->catalog.functions.count; id++) {
		struct activity_row row = row_of(activity, id);

		if (row.calls || row.self)
			vec_push(out, row);
	}
}
