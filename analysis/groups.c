#include "analysis/groups.h"

#include "analysis/step_maker_plain.h"
#include "trace/counts.h"
#include "utils/text.h"

#define OFF_CPU_NAME "[off the CPU]"

const char *const grouping_names[] = { "function", "line", "module", "thread", NULL };

/*
 * A frame's mark is the index of a state: the frame's group, and a chain of the groups that are
 * open above it. So the visitor needs no stack for each task. State 0 is outside any frame.
 */
struct stack_state {
	uint32_t group;
	uint32_t outer; /* the nearest state above that opened a group, or 0 */
	bool opens_group;
};

struct grouper {
	const struct recording *recording;
	enum grouping grouping;
	struct groups *groups;
	struct map ids;          /* of the groups, from 1, by a key of the grouping's */
	uint32_t *module_groups; /* from 1, by function */
	VEC(struct stack_state) states;
	struct map next_states; /* by the chain's end and a group */
};

char *groups_module_name(const struct recording *recording, const struct function *function)
{
	const char *name = function_library(function)
				   ?: path_base(recording_module_of(recording, function)->path);

	return *name == '[' ? xstrndup(name + 1, strcspn(name + 1, "]")) : xstrdup(name);
}

/* The place of a group's id. If that is 0, the caller calls add_group(). */
static uint64_t *id_of(struct grouper *grouper, uint64_t first, uint64_t second)
{
	const uint64_t key[] = { first, second };

	return map_insert(&grouper->ids, hash_bytes(key, sizeof(key)));
}

static uint64_t add_group(struct grouper *grouper, struct group group)
{
	vec_push(grouper->groups, group);
	return grouper->groups->count;
}

static uint32_t module_group(struct grouper *grouper, uint32_t function)
{
	const struct recording *recording = grouper->recording;

	if (likely(grouper->module_groups[function]))
		return grouper->module_groups[function] - 1;

	auto_free char *name =
		recording_is_waiting(recording, function)
			? xstrdup(OFF_CPU_NAME)
			: groups_module_name(recording, recording_function(recording, function));
	uint64_t *id = id_of(grouper, hash_bytes(name, strlen(name)), 0);

	*id = *id ?: add_group(grouper, (struct group){ take_pointer(name), .function = function });
	return (grouper->module_groups[function] = (uint32_t)*id) - 1;
}

static uint32_t thread_group(struct grouper *grouper, const struct step *step)
{
	const struct task *task = recording_task(grouper->recording, step->task->id);
	uint64_t *id = map_insert(&grouper->ids, task->thread);

	if (!*id) {
		const char *name = catalog_last_task(&grouper->recording->catalog, task)->name;

		*id = add_group(grouper, (struct group){ xstrdup(name), .function = step->id,
							 .tid = task->tid });
	}
	return (uint32_t)*id - 1;
}

static char *line_name(const struct recording *recording, const struct function *function,
		       const struct source_frame *source)
{
	if (!source) {
		auto_free char *module = groups_module_name(recording, function);

		return xasprintf("%s:?", module);
	}

	/* It loses the build directory, if the function's own file does. */
	const struct function_source *own = function_source(function);
	size_t cut = own->path ? (size_t)(own->short_path - own->path) : 0;

	if (cut && strncmp(source->path, own->path, cut) != 0)
		cut = 0;
	return xasprintf("%s:%u", source->path + cut, source->line);
}

static uint32_t line_group(struct grouper *grouper, const struct step *step)
{
	const struct function *function = recording_function(grouper->recording, step->id);
	const struct source_frame *source =
		step->line && step->line->source.path ? &step->line->source : NULL;

	if (step->line && step->line->counts_for_caller && step->frame->mark)
		return grouper->states.items[step->frame->mark].group;

	uint64_t *id = source ? id_of(grouper, (uint64_t)source->path, source->line)
			      : id_of(grouper, 0, function->namesake);

	if (!*id)
		*id = add_group(grouper,
				(struct group){ line_name(grouper->recording, function, source),
						.source = source, .function = step->id });
	return (uint32_t)*id - 1;
}

static uint32_t group_of(struct grouper *grouper, const struct step *step)
{
	if (grouper->grouping == BY_MODULE)
		return module_group(grouper, step->id);
	return grouper->grouping == BY_LINE ? line_group(grouper, step)
					    : thread_group(grouper, step);
}

static uint32_t state_after(struct grouper *grouper, uint32_t caller, uint32_t group)
{
	const struct stack_state *state = &grouper->states.items[caller];

	if (likely(caller && state->group == group && !state->opens_group))
		return caller;

	uint32_t end = state->opens_group ? caller : state->outer, open = end;
	uint64_t *next = map_insert(&grouper->next_states, (uint64_t)end << 32 | group);

	if (*next)
		return (uint32_t)*next;
	while (open && grouper->states.items[open].group != group)
		open = grouper->states.items[open].outer;
	vec_push(&grouper->states, { group, end, !open });
	return (uint32_t)(*next = grouper->states.count - 1);
}

static void add_call(struct grouper *grouper, const struct step *exit)
{
	const struct stack_state *state = &grouper->states.items[exit->frame->mark];
	struct group *group = &grouper->groups->items[state->group];

	group->is_timed = true;
	group->calls = counts_sum(group->calls, exit->is_call && !exit->is_switch);
	group->self += exit->times.self;
	group->self_removed += exit->times.self_removed;
	group->total += state->opens_group ? exit->times.total : 0;
	group->total_removed += state->opens_group ? exit->times.total_removed : 0;
	grouper->groups->whole += exit->times.self;
}

static bool take_step(void *context, const struct step *step)
{
	struct grouper *grouper = context;

	if (step->kind == STEP_ENTRY) {
		step->frame->mark =
			state_after(grouper, step->frame->mark, group_of(grouper, step));
	} else if (step->kind == STEP_EXIT && step->is_timed && step->frame->mark) {
		add_call(grouper, step);
	} else if (step->kind == STEP_COUNTED) {
		uint32_t id = group_of(grouper, step);
		struct group *group = &grouper->groups->items[id];

		group->calls = counts_sum(group->calls, step->counted_calls);
	}
	return true;
}

PLAIN_LOOP(take_plain_steps, take_step)

static int compare_groups(const void *left, const void *right)
{
	const struct group *one = left, *other = right;

	return COMPARE(other->self, one->self)
		       ?: COMPARE(other->total, one->total) ?: strcmp(one->name, other->name);
}

void groups_collect(const struct recording *recording, const struct walk_options *options,
		    enum grouping grouping, struct groups *out)
{
	auto_free uint32_t *module_groups =
		xcalloc(recording->catalog.functions.count, sizeof(*module_groups));
	struct grouper grouper = { recording, grouping, out, .module_groups = module_groups };
	struct walk_options walk_options = *options;

	*out = (struct groups){};
	vec_resize(&grouper.states, 1);
	walk_options.compensates = walk_options.wants_counted_calls = true;
	walk_options.of_samples |= grouping == BY_LINE;
	walk_options.plain_loop = take_plain_steps;
	walk(recording, &walk_options, take_step, &grouper);
	vec_sort(out, compare_groups);
	map_free(&grouper.ids);
	map_free(&grouper.next_states);
	vec_free(&grouper.states);
}

void groups_free(struct groups *groups)
{
	vec_for_each(group, groups)
		free(group->name);
	vec_free(groups);
}
