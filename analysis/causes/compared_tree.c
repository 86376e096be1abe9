#include "analysis/causes/compared_tree.h"

#include "analysis/step_maker_plain.h"

#define DEEPEST_NODE 200
#define MOST_VALUES 4096
#define CACHE_SIZE 4096

/* A frame's mark is its node, and whether it lies in a typical call; or one of these. */
#define OUTSIDE 0
#define TOO_DEEP 1

/* One thread's share. */
struct tree_builder {
	const struct recording *recording;
	const bool *is_target;
	const struct map *chosen;     /* by key: twice the call's index, plus its group */
	struct compared_tree *result; /* for its values, each of which one thread writes */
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

static const uint64_t *find_chosen(const struct tree_builder *builder, uint32_t task,
				   uint64_t start)
{
	return map_find(builder->chosen, call_choice_key(task, start));
}

static void keep_values(const struct tree_builder *builder, const struct step *step)
{
	const uint64_t *chosen = find_chosen(builder, step->task->id, step->frame->entry_time);

	if (!chosen || *chosen / 2 >= builder->result->values[*chosen % 2].count)
		return;

	struct call_values *values = &builder->result->values[*chosen % 2].items[*chosen / 2];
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
		const uint64_t *chosen =
			find_chosen(builder, step->task->id, step->frame->entry_time);

		*mark = chosen ? COMPARED_ROOT * 2 + *chosen % 2 : OUTSIDE;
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
		builder->nodes.items[mark / 2].calls[mark % 2] += step->is_call;
		builder->nodes.items[mark / 2].total[mark % 2] += step->times.total;
	}
	return true;
}

PLAIN_LOOP(take_plain_steps, take_step)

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

void compared_tree_make(const struct recording *recording, const struct walk_options *options,
			const struct call_choice *choice, struct compared_tree *out)
{
	const struct chosen_calls *groups[] = { &choice->slow, &choice->typical };
	uint32_t function = choice->slow.items[0].function;
	auto_free bool *is_target =
		call_choice_targets(recording, recording_function(recording, function)->namesake);
	auto_free bool *has_chosen = xcalloc(recording->catalog.tasks.count, sizeof(*has_chosen));
	size_t thread_count = walk_thread_count(recording);
	auto_free struct tree_builder *builders = xcalloc(thread_count, sizeof(*builders));
	auto_cleanup(map_free) struct map chosen = {};
	struct walk_options with_loop = *options;
	void *contexts[WALK_MOST_THREADS];

	*out = (struct compared_tree){};
	for (size_t group = 0; group < GROUP_COUNT; group++) {
		vec_resize(&out->values[group], MIN(groups[group]->count, MOST_VALUES));
		vec_for_each(call, groups[group]) {
			*map_insert(&chosen, call_choice_key(call->task, call->start)) =
				(size_t)(call - groups[group]->items) * 2 + group;
			has_chosen[call->task] = true;
		}
	}
	for (size_t i = 0; i < thread_count; i++) {
		struct tree_builder *builder = contexts[i] = &builders[i];

		builder->recording = recording;
		builder->is_target = is_target;
		builder->chosen = &chosen;
		builder->result = out;
		vec_resize(&builder->nodes, COMPARED_ROOT + 1);
		builder->nodes.items[COMPARED_ROOT].function = function;
	}
	with_loop.compensates = true;
	with_loop.plain_loop = take_plain_steps;
	with_loop.losses = NULL;
	if (!options->rules || filter_rules_keep_all(options->rules))
		with_loop.wanted_tasks = has_chosen;
	walk_in_parallel(recording, &with_loop, take_step, contexts, thread_count);
	for (size_t i = 1; i < thread_count; i++)
		merge(builders, &builders[i]);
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
