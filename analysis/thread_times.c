#include "analysis/thread_times.h"

#include "trace/counts.h"

struct thread_tally {
	uint64_t first_time, last_time;
	uint64_t in_calls, off_cpu, calls, removed;

	/* Only for the convention counts_switches_as_calls. */
	uint64_t before_outermost; /* in_calls when the outermost open frame began */
	uint64_t unfinished_since, before_unfinished;
	uint64_t blocked_since;
};

struct thread_tallies {
	const struct recording *recording;
	struct thread_tally *by_task;
};

static struct thread_tally *tally_of(const struct thread_tallies *tallies, const struct step *step)
{
	return &tallies->by_task[recording_task(tallies->recording, step->task->id)->thread];
}

static bool count_step(void *context, const struct step *step)
{
	struct thread_tallies *tallies = context;
	struct thread_tally *tally = tally_of(tallies, step);

	if (step->kind == STEP_COUNTED) {
		tally->calls = counts_sum(tally->calls, step->counted_calls);
		return true;
	}
	if (step->kind == STEP_MUTED ||
	    (step->is_unfinished &&
	     tallies->recording->conventions.report.ends_threads_at_last_record))
		return true;
	tally->first_time = tally->first_time ?: step->time;
	tally->last_time = MAX(tally->last_time, step->time);
	if (step->kind == STEP_EXIT && step->is_timed) {
		tally->in_calls += step->times.self;
		tally->removed += step->times.self_removed;
		tally->off_cpu += step->is_switch ? step->times.total : 0;
		tally->calls += step->is_call && !step->is_switch;
	}
	return true;
}

static void count_unfinished(struct thread_tally *tally, const struct step *step, bool is_replaced)
{
	if (!is_replaced && step->frame->entry_time > tally->last_time)
		return;
	tally->calls++;
	if (!step->depth && !tally->unfinished_since) {
		tally->unfinished_since = step->frame->entry_time;
		tally->before_unfinished = tally->before_outermost;
	}
}

/* A switch counts as a call, and a thread counts as blocked until its first switch in. */
static bool count_step_or_switch(void *context, const struct step *step)
{
	struct thread_tallies *tallies = context;
	struct thread_tally *tally = tally_of(tallies, step);
	const struct task *task = recording_task(tallies->recording, step->task->id);
	bool is_event = step->is_switch || step->kind == STEP_EVENT;

	if (step->kind == STEP_MUTED || (is_event && !step->depth && !tally->unfinished_since))
		return true;
	if (step->is_unfinished) {
		count_unfinished(tally, step, task->successor != NO_TASK);
		return true;
	}
	tally->first_time = tally->first_time ?: step->time;
	if (step->kind != STEP_ENTRY || step->is_switch)
		tally->last_time = step->time;
	if (step->kind == STEP_ENTRY && !step->depth)
		tally->before_outermost = tally->in_calls;
	if (step->kind == STEP_ENTRY && recording_is_blocked(tallies->recording, step->id))
		tally->blocked_since = step->time;
	if (step->kind != STEP_EXIT || !step->is_timed)
		return true;
	tally->in_calls += step->times.self;
	tally->calls++;
	if (step->is_switch && tally->blocked_since) {
		tally->off_cpu += step->time - MIN(tally->blocked_since, step->time);
		tally->blocked_since = 0;
	}
	return true;
}

static struct thread_times sum_up(const struct thread_tally *tally, enum thread_span span)
{
	uint64_t total = tally->in_calls;

	if (span == THREAD_FIRST_TO_LAST)
		total = MAX(tally->last_time - tally->first_time, tally->removed) - tally->removed;
	else if (tally->unfinished_since)
		total = tally->before_unfinished + MAX(tally->last_time, tally->unfinished_since) -
			tally->unfinished_since;
	return (struct thread_times){ total, total - MIN(tally->off_cpu, total), tally->calls,
				      .has_run = tally->calls || total };
}

struct thread_times *thread_times_collect(const struct recording *recording,
					  const struct walk_options *options, enum thread_span span)
{
	size_t count = recording->catalog.tasks.count;
	auto_free struct thread_tally *by_task = xcalloc(count + 1, sizeof(*by_task));
	struct thread_times *times = xcalloc(count + 1, sizeof(*times));
	struct thread_tallies tallies = { recording, by_task };
	struct walk_options walk_options = *options;
	bool counts_switches =
		recording->conventions.report.counts_switches_as_calls && span == THREAD_IN_CALLS;

	for (uint32_t id = 0; counts_switches && id < count; id++)
		by_task[id].blocked_since = recording_task(recording, id)->announced_time;
	walk_options.compensates = true;
	walk_options.wants_counted_calls = span == THREAD_IN_CALLS;
	walk_options.outside_events |= counts_switches;
	walk(recording, &walk_options, counts_switches ? count_step_or_switch : count_step,
	     &tallies);
	for (size_t id = 0; id < count; id++)
		times[id] = sum_up(&by_task[id], span);
	return times;
}
