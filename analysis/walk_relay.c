#include "analysis/walk_relay.h"

#include "analysis/step_maker.h"

struct relay_walk {
	struct walker walker;
	struct filter_rules *rules;
	uint32_t functions_told, events_told;
	VEC(struct step_maker *) makers; /* by task */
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
	for (uint32_t task = 0; task < walk->makers.count; task++)
		relay_walk_end_task(walk, task);
	vec_free(&walk->makers);
	walker_free(&walk->walker);
	free(walk);
}

void relay_walk_begin_task(struct relay_walk *walk, uint32_t task)
{
	vec_resize(&walk->makers, MAX(walk->makers.count, task + 1));
	walk->makers.items[task] = xmalloc(sizeof(struct step_maker));
	step_maker_init(walk->makers.items[task], &walk->walker, task, false, 0);
}

static void tell_rules(struct relay_walk *walk)
{
	const struct recording *recording = walk->walker.recording;

	for (; walk->functions_told < recording->catalog.functions.count; walk->functions_told++)
		walk_add_to_rules(walk->rules, recording, walk->functions_told);
	for (; walk->events_told < recording->catalog.events.count; walk->events_told++)
		filter_rules_add_event(walk->rules, walk->events_told,
				       recording_event(recording, walk->events_told)->name);
}

void relay_walk_take(struct relay_walk *walk, uint32_t task, const struct record *record)
{
	tell_rules(walk);
	step_maker_take(walk->makers.items[task], record, 1, UINT64_MAX);
}

void relay_walk_end_task(struct relay_walk *walk, uint32_t task)
{
	if (walk->makers.items[task])
		step_maker_free(walk->makers.items[task]);
	free(take_pointer(walk->makers.items[task]));
}
