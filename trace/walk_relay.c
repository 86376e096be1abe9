#include "trace/walk_relay.h"

#include "trace/lane.h"

struct relay_walk {
	struct walker walker;
	struct filter_rules *rules;
	uint32_t functions_told, events_told;
	VEC(struct lane *) lanes; /* by task */
};

struct relay_walk *relay_walk_new(const struct relay *relay, struct filter_rules *rules,
				  const struct walk_options *options, step_visitor *visit,
				  void *context)
{
	struct relay_walk *walk = xcalloc(1, sizeof(*walk));

	walker_init(&walk->walker, &relay->recording, options, true);
	walk->walker.visit = visit;
	walk->walker.context = context;
	walk->rules = rules;
	return walk;
}

void relay_walk_free(struct relay_walk *walk)
{
	for (uint32_t task = 0; task < walk->lanes.count; task++)
		relay_walk_end_task(walk, task);
	vec_free(&walk->lanes);
	walker_free(&walk->walker);
	free(walk);
}

void relay_walk_begin_task(struct relay_walk *walk, uint32_t task)
{
	vec_resize(&walk->lanes, MAX(walk->lanes.count, task + 1));
	walk->lanes.items[task] = xmalloc(sizeof(struct lane));
	lane_init(walk->lanes.items[task], &walk->walker, task, false, 0);
}

static void tell_rules(struct relay_walk *walk)
{
	const struct recording *recording = walk->walker.recording;

	for (; walk->functions_told < recording->catalog.functions.count; walk->functions_told++)
		walk_tell_function(walk->rules, recording, walk->functions_told);
	for (; walk->events_told < recording->catalog.events.count; walk->events_told++)
		filter_rules_add_event(walk->rules, walk->events_told,
				       recording_event(recording, walk->events_told)->name);
}

void relay_walk_take(struct relay_walk *walk, uint32_t task, const struct record *record)
{
	tell_rules(walk);
	lane_take(walk->lanes.items[task], record, 1, UINT64_MAX);
}

void relay_walk_end_task(struct relay_walk *walk, uint32_t task)
{
	if (walk->lanes.items[task])
		lane_free(walk->lanes.items[task]);
	free(take_pointer(walk->lanes.items[task]));
}
