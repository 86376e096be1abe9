#include "analysis/walk.h"

#include "analysis/sample_steps.h"
#include "analysis/slice_walk.h"

void walk_add_to_rules(struct filter_rules *rules, const struct recording *recording, uint32_t id)
{
	const struct function *function = recording_function(recording, id);
	const struct words *aliases = function_aliases(function);

	if (recording_is_stand_in(recording, id))
		return;
	/* Filters select by traced calls, so they must not match a function that has none. */
	if (function->is_inlined)
		return filter_rules_add_function(
			rules, id, &(struct function_facts){ .name = "", .module_path = "" });
	filter_rules_add_function(
		rules, id,
		&(struct function_facts){
			function->name, recording_module_of(recording, function)->path,
			function_source(function)->path, function->size, function->is_library_call,
			aliases->items, aliases->count, function_title(function) });
}

static bool comes_before(const struct slice_walk *one, const struct slice_walk *other)
{
	return one->next_time != other->next_time ? one->next_time < other->next_time : one < other;
}

static void sift_down(struct slice_walk **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && comes_before(heap[child + 1], heap[child]))
			child++;
		if (!comes_before(heap[child], heap[at]))
			return;

		struct slice_walk *lower = heap[at];

		heap[at] = heap[child];
		heap[child] = lower;
	}
}

/* The time up to which the first of the heap stays first. */
static uint64_t turn_limit(struct slice_walk *const *heap, size_t count)
{
	if (count == 1)
		return UINT64_MAX;

	const struct slice_walk *next =
		count > 2 && comes_before(heap[2], heap[1]) ? heap[2] : heap[1];

	return next->next_time - (next < heap[0]);
}

static void run_merged(struct slice_walks *slice_walks, struct walker *walker,
		       struct unpacker *unpacker)
{
	auto_free struct slice_walk **heap = xcalloc(slice_walks->count + 1, sizeof(*heap));
	size_t count = slice_walks->count;

	for (size_t i = 0; i < count; i++)
		heap[i] = &slice_walks->items[i];
	for (size_t i = count / 2; i-- > 0;)
		sift_down(heap, count, i);
	while (count && !walker->is_stopped) {
		slice_walk_run(heap[0], walker, unpacker, turn_limit(heap, count));
		if (heap[0]->has_ended)
			heap[0] = heap[--count];
		sift_down(heap, count, 0);
	}
}

void walk(const struct recording *recording, const struct walk_options *options,
	  step_visitor *visit, void *context)
{
	auto_vec struct slice_walks slice_walks = {};
	struct walk_progress progress = {};
	struct unpacker unpacker = {};
	struct sample_steps *samples =
		options->of_samples ? sample_steps_new(recording, visit, context) : NULL;
	struct walker walker;

	slice_walks_plan(recording, options, 1, &progress, &slice_walks);

	bool merges =
		slice_walks.count > 1 && (options->in_time_order || slice_walks_interact(options));

	walker_init(&walker, recording, options, merges);
	walker.visit = samples ? sample_steps_visit : visit;
	walker.context = samples ? samples : context;
	if (merges)
		run_merged(&slice_walks, &walker, &unpacker);
	vec_for_each(slice_walk, &slice_walks) {
		if (!slice_walk->has_ended)
			slice_walk_run(slice_walk, &walker, &unpacker, UINT64_MAX);
		step_maker_finish(&slice_walk->maker);
		slice_walk_free(slice_walk);
	}
	walk_progress_finish(&progress, options, &walker.losses);
	walker_free(&walker);
	sample_steps_free(samples);
	unpacker_free(&unpacker);
}
