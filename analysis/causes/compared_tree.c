#include "analysis/causes/compared_tree.h"

#include "analysis/step_maker_plain.h"
#include "utils/sort.h"

#define DEEPEST_NODE 200
#define MOST_VALUES 4096
#define CACHE_SIZE 4096

/* A frame's mark is its node, and whether it lies in a typical call; or one of these. */
#define OUTSIDE 0
#define TOO_DEEP 1

struct chosen_start {
	uint64_t time;
	uint32_t index, group;
};

/* Those of one task, in order. The last is a sentinel, at the end of time. */
struct chosen_starts {
	struct chosen_start *items;
	size_t count, capacity;
};

/* One thread's share. */
struct tree_builder {
	const struct recording *recording;
	const bool *is_target;
	const struct chosen_starts *starts; /* by task */
	size_t last_found;                  /* an index in those of some task */
	struct compared_tree *result;       /* for its values, each of which one thread writes */
	VEC(struct compared_node) nodes;
	struct map children;
	struct {
		uint64_t key, node;
	} cache[CACHE_SIZE];
};

static __attribute__((noinline)) uint32_t find_child(struct tree_builder *builder, uint32_t parent,
						     uint32_t function)
{
	uint64_t *child =
		map_insert(&builder->children,
			   (uint64_t)parent << 32 |
				   recording_function(builder->recording, function)->namesake);

	if (!*child) {
		*child = builder->nodes.count;
		vec_push(&builder->nodes,
			 { .function = function,
			   .parent = parent,
			   .next_sibling = builder->nodes.items[parent].first_child,
			   .depth = builder->nodes.items[parent].depth + 1 });
		builder->nodes.items[parent].first_child = (uint32_t)*child;
	}
	return (uint32_t)*child;
}

static inline uint32_t child_of(struct tree_builder *builder, uint32_t parent, uint32_t function)
{
	uint64_t key = (uint64_t)parent << 32 | function;
	__typeof__(&builder->cache[0]) cached =
		&builder->cache[(parent * 61 + function) % CACHE_SIZE];

	if (unlikely(cached->key != key)) {
		cached->node = find_child(builder, parent, function);
		cached->key = key;
	}
	return (uint32_t)cached->node;
}

/* The task's first chosen call that starts at `time` or later, or the sentinel. */
static const struct chosen_start *next_chosen(struct tree_builder *builder, uint32_t task,
					      uint64_t time)
{
	static const struct chosen_start none = { .time = UINT64_MAX };
	const struct chosen_starts *starts = &builder->starts[task];
	size_t at = builder->last_found;

	if (!starts->count)
		return &none;
	at += at + 1 < starts->count && starts->items[at].time < time;
	if (at >= starts->count || starts->items[at].time < time ||
	    (at && starts->items[at - 1].time >= time))
		at = time ? sort_count_up_to(starts->items, starts->count, sizeof(*starts->items),
					     time - 1)
			  : 0;
	builder->last_found = at;
	return &starts->items[at];
}

static const struct chosen_start *find_chosen(struct tree_builder *builder, const struct step *step)
{
	uint64_t time = step->frame->entry_time;
	const struct chosen_start *next = next_chosen(builder, step->task->id, time);

	return next->time == time ? next : NULL;
}

static void keep_values(struct tree_builder *builder, const struct step *step)
{
	const struct chosen_start *chosen = find_chosen(builder, step);

	if (!chosen || chosen->index >= builder->result->values[chosen->group].count)
		return;

	struct call_values *values = &builder->result->values[chosen->group].items[chosen->index];
	struct bytes *payload = step->kind == STEP_ENTRY ? &values->arguments : &values->result;

	if (!payload->count && step->cause != FRAME_INHERITED)
		bytes_add(payload, step->payload, step->payload_size);
}

/* The time moves from the node that it struck in. */
static void displace(struct tree_builder *builder, const struct step *step)
{
	uint32_t mark = step->frame->mark, group = mark % 2;
	uint32_t id = child_of(builder, COMPARED_ROOT, step->id);
	struct compared_node *nodes = builder->nodes.items;

	nodes[id].calls[group]++;
	nodes[id].total[group] += step->times.total;
	for (id = mark / 2; id > COMPARED_ROOT; id = nodes[id].parent)
		nodes[id].displaced[group] += step->times.total;
}

static inline void enter(struct tree_builder *builder, const struct step *step)
{
	uint32_t *mark = &step->frame->mark;

	if (*mark > TOO_DEEP) {
		*mark = builder->nodes.items[*mark / 2].depth == DEEPEST_NODE
				? TOO_DEEP
				: child_of(builder, *mark / 2, step->id) * 2 + *mark % 2;
	} else if (builder->is_target[step->id] && !step->frame->is_recursive) {
		const struct chosen_start *chosen = find_chosen(builder, step);

		*mark = chosen ? COMPARED_ROOT * 2 + chosen->group : OUTSIDE;
	}
}

static bool take_step(void *context, const struct step *step)
{
	struct tree_builder *builder = context;

	if (step->kind > STEP_EXIT)
		return true;

	bool moves = step->is_switch && !recording_is_blocked(builder->recording, step->id) &&
		     step->frame->mark > TOO_DEEP;

	if (step->kind == STEP_ENTRY && !moves)
		enter(builder, step);

	uint32_t mark = step->frame->mark;

	if (mark <= TOO_DEEP)
		return true;
	if (step->payload_size && mark / 2 == COMPARED_ROOT && !step->is_switch)
		keep_values(builder, step);
	if (step->kind == STEP_EXIT && moves) {
		displace(builder, step);
	} else if (step->kind == STEP_EXIT && step->is_timed) {
		/* A chosen call may be a resumption. */
		builder->nodes.items[mark / 2].calls[mark % 2] +=
			step->is_call || mark / 2 == COMPARED_ROOT;
		builder->nodes.items[mark / 2].total[mark % 2] += step->times.total;
	}
	return true;
}

PLAIN_LOOP(take_plain_steps, take_step)

/* Most records lie between the chosen calls, where only the stack has to be kept right. */
static size_t take_chosen_steps(struct step_maker *maker, const struct record *records,
				size_t count, uint64_t limit)
{
	size_t passed = 0;

	if (vec_last(&maker->shown).mark == OUTSIDE) {
		uint64_t next =
			next_chosen(maker->walker->context, maker->task.id, records->time)->time;

		if (next > records->time)
			passed = step_maker_pass_over(maker, records, count, MIN(next - 1, limit),
						      take_plain_steps);
	}
	return passed + take_plain_steps(maker, records + passed, count - passed, limit);
}

static void merge(struct tree_builder *into, struct tree_builder *from)
{
	auto_free uint32_t *ids = xcalloc(from->nodes.count, sizeof(*ids));

	for (uint32_t id = COMPARED_ROOT; id < from->nodes.count; id++) {
		const struct compared_node *node = &from->nodes.items[id];

		ids[id] = node->parent ? find_child(into, ids[node->parent], node->function) : id;
		for (size_t group = 0; group < GROUP_COUNT; group++) {
			into->nodes.items[ids[id]].calls[group] += node->calls[group];
			into->nodes.items[ids[id]].total[group] += node->total[group];
			into->nodes.items[ids[id]].displaced[group] += node->displaced[group];
		}
	}
	vec_free(&from->nodes);
	map_free(&from->children);
}

static struct chosen_starts *list_starts(const struct chosen_calls *const groups[GROUP_COUNT],
					 size_t task_count)
{
	struct chosen_starts *tasks = xcalloc(task_count, sizeof(*tasks));

	for (uint32_t group = 0; group < GROUP_COUNT; group++)
		vec_for_each(call, groups[group])
			vec_push(&tasks[call->task],
				 { call->start, (uint32_t)(call - groups[group]->items), group });
	for (struct chosen_starts *starts = tasks; starts < tasks + task_count; starts++) {
		if (!starts->count)
			continue;
		sort_by_leading_key(starts->items, starts->count, sizeof(*starts->items));
		vec_push(starts, { .time = UINT64_MAX });
	}
	return tasks;
}

void compared_tree_make(const struct recording *recording, const struct walk_options *options,
			const struct call_choice *choice, struct compared_tree *out)
{
	const struct chosen_calls *groups[] = { &choice->slow, &choice->typical };
	uint32_t function = choice->slow.items[0].function;
	auto_free bool *is_target =
		call_choice_targets(recording, recording_function(recording, function)->namesake);
	size_t task_count = recording->catalog.tasks.count;
	auto_free struct chosen_starts *starts = list_starts(groups, task_count);
	auto_free bool *has_chosen = xcalloc(task_count, sizeof(*has_chosen));
	size_t thread_count = walk_thread_count(recording);
	auto_free struct tree_builder *builders = xcalloc(thread_count, sizeof(*builders));
	struct walk_options with_loop = *options;
	void *contexts[WALK_MOST_THREADS];

	*out = (struct compared_tree){};
	for (size_t group = 0; group < GROUP_COUNT; group++)
		vec_resize(&out->values[group], MIN(groups[group]->count, MOST_VALUES));
	for (size_t task = 0; task < task_count; task++)
		has_chosen[task] = starts[task].count;
	for (size_t i = 0; i < thread_count; i++) {
		struct tree_builder *builder = contexts[i] = &builders[i];

		builder->recording = recording;
		builder->is_target = is_target;
		builder->starts = starts;
		builder->result = out;
		vec_resize(&builder->nodes, COMPARED_ROOT + 1);
		builder->nodes.items[COMPARED_ROOT].function = function;
	}
	with_loop.compensates = true;
	with_loop.plain_loop = take_chosen_steps;
	with_loop.losses = NULL;
	if (!options->rules || filter_rules_keep_all(options->rules))
		with_loop.wanted_tasks = has_chosen;
	walk_in_parallel(recording, &with_loop, take_step, contexts, thread_count);
	for (size_t i = 1; i < thread_count; i++)
		merge(builders, &builders[i]);
	for (size_t task = 0; task < task_count; task++)
		vec_free(&starts[task]);
	map_free(&builders->children);
	out->nodes.items = builders->nodes.items;
	out->nodes.count = out->nodes.capacity = builders->nodes.count;
}

void compared_tree_free(struct compared_tree *tree)
{
	for (size_t group = 0; group < GROUP_COUNT; group++) {
		vec_for_each(values, &tree->values[group]) {
			vec_free(&values->arguments);
			vec_free(&values->result);
		}
		vec_free(&tree->values[group]);
	}
	vec_free(&tree->nodes);
}
