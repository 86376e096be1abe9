#include "analysis/causes/slowness.h"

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

void slowness_explain(const struct recording *recording, const struct walk_options *options,
		      uint32_t function, uint64_t least_ns, size_t listed, struct slowness *out)
{
	struct wait_search search = { keep_if_longest, .context = out };

	*out = (struct slowness){ function, .least_ns = least_ns };
	call_choice_make(recording, options, recording_function(recording, function)->namesake,
			 least_ns, &out->choice);
	if (!out->choice.slow.count)
		return;
	compared_tree_make(recording, options, &out->choice, &out->tree);
	slow_paths_rank(&out->tree, &out->paths);
	slow_values_find(&out->choice, &out->tree, &out->values);
	vec_resize(&out->waits, MIN(listed, out->choice.slow.count));
	for (size_t i = 0; i < out->waits.count; i++)
		search.until = MAX(search.until, out->choice.slow.items[i].end);
	if (sync_stream_has_events(recording))
		waits_follow(recording, &(struct walk_options){ .watcher = options->watcher },
			     search, &out->findings);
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
