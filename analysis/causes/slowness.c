#include "analysis/causes/slowness.h"

#include "utils/clock.h"
#include "utils/sort.h"

/* A wait is named if it is at least one part in this many of its call. */
#define LEAST_WAIT_PART 10

static void keep_if_longest(void *context, const struct ended_wait *wait)
{
	struct slowness *slowness = context;
	uint64_t length = wait->end - wait->start;

	for (size_t i = 0; i < slowness->waits.count; i++) {
		const struct chosen_call *call = &slowness->choice.slow.items[i];
		struct ended_wait *longest = &slowness->waits.items[i];

		if (wait->task == call->task && wait->start >= call->start &&
		    wait->end <= call->end && length >= call->duration / LEAST_WAIT_PART &&
		    length > longest->end - longest->start)
			*longest = *wait;
	}
}

/* Each call, and a while before it in which the holder of a lock has most likely taken that. */
static void list_spans(const struct chosen_call *calls, size_t count, struct time_spans *out)
{
	auto_vec struct time_spans all = {};

	for (const struct chosen_call *call = calls; call < calls + count; call++)
		vec_push(&all,
			 { call->start - MIN(call->duration + NS_PER_MS, call->start), call->end });
	sort_by_leading_key(all.items, all.count, sizeof(*all.items));
	vec_for_each(span, &all) {
		if (out->count && span->from <= vec_last(out).until)
			vec_last(out).until = MAX(vec_last(out).until, span->until);
		else
			vec_push(out, *span);
	}
}

/* A lock that is no global variable is named by its first use. */
static bool needs_earlier_events(const struct catalog *catalog,
				 const struct wait_findings *findings,
				 const struct ended_wait *wait)
{
	if (!wait->end || wait->lock == NO_LOCK)
		return false;
	vec_for_each(name, &catalog->lock_names)
		if (name->session == catalog->tasks.items[wait->task].session &&
		    name->address == findings->locks.items[wait->lock].address)
			return wait->waker.is_hold_unseen;
	return true;
}

/* For speed, it reads only around the calls, unless that leaves something unknown. */
static void find_longest_waits(const struct recording *recording, struct walk_watcher watcher,
			       struct slowness *slowness)
{
	const struct walk_options everything = { .watcher = watcher };
	auto_vec struct time_spans spans = {};
	struct wait_search search = { keep_if_longest, .context = slowness, .spans = &spans };

	list_spans(slowness->choice.slow.items, slowness->waits.count, &spans);
	waits_follow(recording, &everything, search, &slowness->findings);
	vec_for_each(wait, &slowness->waits)
		if (needs_earlier_events(&recording->catalog, &slowness->findings, wait))
			search.spans = NULL;
	if (search.spans)
		return;
	search.until = vec_last(&spans).until;
	memset(slowness->waits.items, 0, slowness->waits.count * sizeof(*slowness->waits.items));
	wait_findings_free(&slowness->findings);
	waits_follow(recording, &everything, search, &slowness->findings);
}

void slowness_explain(const struct recording *recording, const struct walk_options *options,
		      uint32_t function, uint64_t least_ns, size_t listed, struct slowness *out)
{
	*out = (struct slowness){ function, .least_ns = least_ns };
	call_choice_make(recording, options, recording_function(recording, function)->namesake,
			 least_ns, &out->choice);
	if (!out->choice.slow.count)
		return;
	compared_tree_make(recording, options, &out->choice, &out->tree);
	slow_paths_rank(&out->tree, &out->paths);
	slow_values_find(&out->choice, &out->tree, &out->values);
	vec_resize(&out->waits, MIN(listed, out->choice.slow.count));
	if (sync_stream_has_events(recording))
		find_longest_waits(recording, options->watcher, out);
}

void slowness_free(struct slowness *slowness)
{
	call_choice_free(&slowness->choice);
	compared_tree_free(&slowness->tree);
	slow_paths_free(&slowness->paths);
	slow_values_free(&slowness->values);
	vec_free(&slowness->waits);
	wait_findings_free(&slowness->findings);
}
