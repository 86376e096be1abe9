#include "analysis/diff/own_times.h"

#include "analysis/step_maker_plain.h"
#include "trace/counts.h"

struct open_call {
	uint32_t function; /* a namesake */
	uint64_t blocked;
};

struct open_calls {
	struct open_call *items;
	size_t count, capacity;
};

struct own_walk {
	const struct recording *recording;
	struct own_times_table *table;
	struct open_calls *stacks; /* by task */
};

static void add_to_caller(struct own_times_table *table, struct own_times *times, uint32_t caller,
			  const struct step *exit, uint64_t own)
{
	uint64_t *place = map_insert(&times->callers, caller);

	if (!*place) {
		vec_push(&table->callers, (struct caller_times){});
		*place = table->callers.count;
	}
	table->callers.items[*place - 1].calls += exit->is_call;
	table->callers.items[*place - 1].own += own;
}

static void add_call(struct own_times_table *table, const struct open_calls *callers,
		     struct open_call call, const struct step *exit)
{
	struct own_times *times = &table->functions[call.function];
	const struct call_times *taken = &exit->times;

	times->calls = counts_sum(times->calls, exit->is_call);
	times->self += taken->self;
	times->blocked += call.blocked;
	times->blocks += call.blocked > 0;
	times->self_removed += taken->self_removed;
	if (!exit->frame->is_recursive) {
		times->total_on_cpu += taken->total - MIN(taken->off_cpu, taken->total);
		times->total_removed += taken->total_removed;
	}
	distribution_add(&times->of_calls, taken->self + call.blocked);
	if (callers->count)
		add_to_caller(table, times, vec_last(callers).function, exit,
			      taken->self + call.blocked);
	table->on_cpu += taken->self;
}

static bool take_step(void *context, const struct step *step)
{
	struct own_walk *own = context;
	struct open_calls *stack = &own->stacks[step->task->id];

	if (step->kind != STEP_ENTRY && step->kind != STEP_EXIT && step->kind != STEP_COUNTED)
		return true;

	uint32_t function = recording_function(own->recording, step->id)->namesake;
	struct own_times *times = &own->table->functions[function];

	if (step->kind == STEP_COUNTED) {
		times->calls = counts_sum(times->calls, step->counted_calls);
	} else if (step->is_switch) {
		uint64_t time = step->kind == STEP_EXIT && step->is_timed ? step->times.total : 0;

		if (!recording_is_blocked(own->recording, step->id))
			own->table->delayed += time;
		else if (stack->count)
			vec_last(stack).blocked += time;
	} else if (step->kind == STEP_ENTRY) {
		vec_push(stack, { .function = function });
	} else if (stack->count) {
		struct open_call call = stack->items[--stack->count];

		if (step->is_timed)
			add_call(own->table, stack, call, step);
	}
	return true;
}

PLAIN_LOOP(take_plain_steps, take_step)

void own_times_collect(const struct recording *recording, const struct walk_options *options,
		       struct own_times_table *out)
{
	size_t task_count = recording->catalog.tasks.count;
	auto_free struct open_calls *stacks = xcalloc(task_count + 1, sizeof(*stacks));
	struct walk_options walk_options = *options;

	*out = (struct own_times_table){ .count = recording->catalog.functions.count };
	out->functions = xcalloc(out->count, sizeof(*out->functions));
	walk_options.compensates = walk_options.wants_counted_calls = true;
	walk_options.no_switches = walk_options.no_preemptions = walk_options.no_events = false;
	walk_options.losses = NULL;
	walk_options.plain_loop = take_plain_steps;
	walk(recording, &walk_options, take_step, &(struct own_walk){ recording, out, stacks });
	for (size_t task = 0; task < task_count; task++)
		vec_free(&stacks[task]);
}

void own_times_free(struct own_times_table *table)
{
	for (size_t id = 0; id < table->count; id++) {
		distribution_free(&table->functions[id].of_calls);
		map_free(&table->functions[id].callers);
	}
	free(table->functions);
	vec_free(&table->callers);
}

struct caller_times own_times_under(const struct own_times_table *table, uint32_t function,
				    uint32_t caller)
{
	const uint64_t *place = function == NO_FUNCTION
					? NULL
					: map_find(&table->functions[function].callers, caller);

	return place ? table->callers.items[*place - 1] : (struct caller_times){};
}
