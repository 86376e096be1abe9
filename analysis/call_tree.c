#include "analysis/call_tree.h"

#include "analysis/step_maker_plain.h"
#include "utils/map.h"
#include "utils/sort.h"

#define RECENT_BITS 15
#define HASHED_DEPTHS 256

/* A tree that grows. Its nodes are not linked yet. */
struct builder {
	const struct recording *recording;
	const struct call_tree_options *options;
	const uint32_t *keys; /* by function: what siblings differ in */
	struct call_tree tree;
	VEC(uint32_t) children;        /* a hash table of nodes, by parent and key; 0 is free */
	struct fork_nodes *fork_nodes; /* or NULL */

	/* A cache that avoids most lookups in that table. */
	uint32_t *recent;                    /* nodes, by a hash of their whole path */
	uint32_t path_hashes[HASHED_DEPTHS]; /* of the open frames, by depth */
};

static uint32_t add_node(struct builder *builder, uint32_t parent, uint32_t function)
{
	vec_push(&builder->tree,
		 { .total_min = UINT64_MAX,
		   .self_min = UINT64_MAX,
		   .first_time = UINT64_MAX,
		   .function = function,
		   .parent = parent,
		   .first_child = NO_NODE,
		   .next_sibling = NO_NODE,
		   .depth = parent == NO_NODE ? 0 : builder->tree.items[parent].depth + 1 });
	return (uint32_t)builder->tree.count - 1;
}

static uint32_t *place_of_child(const struct builder *builder, uint32_t parent, uint32_t function)
{
	uint32_t key = builder->keys[function];
	uint64_t hash = ((uint64_t)parent << 32 | key) * 0x9e3779b97f4a7c15;
	size_t room = builder->children.count;

	for (size_t i = hash >> (64 - __builtin_ctzll(room));; i = (i + 1) & (room - 1)) {
		uint32_t *place = &builder->children.items[i];
		const struct call_node *node = &builder->tree.items[*place];

		if (!*place || (node->parent == parent && builder->keys[node->function] == key))
			return place;
	}
}

static void grow_children(struct builder *builder)
{
	size_t room = MAX(builder->children.count, 256);

	while (room <= 4 * builder->tree.count)
		room *= 2;
	vec_free(&builder->children);
	vec_resize(&builder->children, room);
	for (uint32_t id = 0; id < builder->tree.count; id++) {
		const struct call_node *node = &builder->tree.items[id];

		if (node->parent != NO_NODE)
			*place_of_child(builder, node->parent, node->function) = id;
	}
}

static __attribute__((noinline)) uint32_t child_of(struct builder *builder, uint32_t parent,
						   uint32_t function)
{
	if (builder->children.count <= 2 * builder->tree.count)
		grow_children(builder);

	uint32_t *child = place_of_child(builder, parent, function);

	*child = *child ?: add_node(builder, parent, function);
	return *child;
}

/* The hash leaves out the parent's node, so one lookup need not wait for the one before. */
static inline uint32_t recent_child_of(struct builder *builder, uint32_t parent,
				       const struct step *entry)
{
	uint32_t above = builder->path_hashes[entry->depth % HASHED_DEPTHS];
	uint32_t hash = ((above << 7 | above >> 25) + entry->id + 1) * 0x9e3779b1;
	uint32_t *recent = &builder->recent[hash >> (32 - RECENT_BITS)];
	const struct call_node *guess = &builder->tree.items[*recent];

	builder->path_hashes[(entry->depth + 1) % HASHED_DEPTHS] = hash;
	if (unlikely(guess->parent != parent || guess->function != entry->id))
		*recent = child_of(builder, parent, entry->id);
	return *recent;
}

static inline void note_first(struct call_node *node, uint64_t time, uint32_t function)
{
	if (unlikely(time < node->first_time)) {
		node->first_time = time;
		node->function = function;
	}
}

static inline void add_times(struct call_node *node, const struct call_times *times)
{
	node->spans++;
	node->total += times->total;
	node->self += times->self;
	node->total_removed += times->total_removed;
	node->self_removed += times->self_removed;
	node->total_min = MIN(node->total_min, times->total);
	node->total_max = MAX(node->total_max, times->total);
	node->self_min = MIN(node->self_min, times->self);
	node->self_max = MAX(node->self_max, times->self);
}

static void add_sums(struct call_node *into, const struct call_node *from)
{
	note_first(into, from->first_time, from->function);
	into->calls += from->calls;
	into->spans += from->spans;
	into->total += from->total;
	into->self += from->self;
	into->total_removed += from->total_removed;
	into->self_removed += from->self_removed;
	into->total_min = MIN(into->total_min, from->spans ? from->total_min : UINT64_MAX);
	into->total_max = MAX(into->total_max, from->total_max);
	into->self_min = MIN(into->self_min, from->spans ? from->self_min : UINT64_MAX);
	into->self_max = MAX(into->self_max, from->self_max);
}

static uint32_t root_of(const struct builder *builder, const struct step *step)
{
	if (!builder->options->by_session)
		return 0;
	return recording_task(builder->recording, step->task->id)->session;
}

/* Counts at the exit, because by then the node is in the cache. */
static inline void count_call(struct builder *builder, const struct step *exit)
{
	struct call_node *node = &builder->tree.items[exit->frame->mark];

	node->calls += exit->frame->cause == FRAME_NORMAL;
	note_first(node, exit->frame->entry_time, exit->id);
}

static inline void leave(struct builder *builder, uint32_t id, const struct step *step)
{
	struct call_node *node = &builder->tree.items[id];

	if (!step->is_timed)
		return;
	add_times(node, &step->times);
	if (unlikely(builder->options->grain) && node->parent != NO_NODE)
		builder->tree.items[node->parent].self +=
			step->times.total % builder->options->grain;
}

static bool take_step(void *context, const struct step *step)
{
	struct builder *builder = context;

	if (step->kind == STEP_ENTRY) {
		step->frame->mark = recent_child_of(
			builder, step->depth ? step->frame->mark : root_of(builder, step), step);
	} else if (step->kind == STEP_EXIT) {
		count_call(builder, step);
		leave(builder, step->frame->mark, step);
	}
	return true;
}

PLAIN_LOOP(take_plain_steps, take_step)

/*
 * In uftrace's data a child lacks its callers, so it goes on from the node of its parent's fork.
 * That takes a walk in time order.
 */
struct fork_nodes {
	struct map forks; /* by process: the node of its latest fork */
	struct map taken; /* nodes that a child has gone on from */
	struct {
		uint32_t node; /* of the innermost frame that the task never opened, or NO_NODE */
		bool is_placed;
	} * tasks;
};

static uint32_t *base_of(struct builder *builder, const struct step *step)
{
	struct fork_nodes *fork_nodes = builder->fork_nodes;
	const struct task *task = recording_task(builder->recording, step->task->id);
	__typeof__(fork_nodes->tasks) place = &fork_nodes->tasks[step->task->id];

	if (place->is_placed)
		return &place->node;

	uint64_t *fork = task->is_forked ? map_find(&fork_nodes->forks, task->parent_pid) : NULL;
	bool is_taken = fork && builder->options->late_children &&
			(*map_insert(&fork_nodes->taken, *fork))++;

	place->is_placed = true;
	place->node = fork && !is_taken ? (uint32_t)*fork : root_of(builder, step);
	return &place->node;
}

static void leave_unopened(struct builder *builder, uint32_t *base, const struct step *step)
{
	uint32_t parent = builder->tree.items[*base].parent;

	leave(builder, *base, step);
	if (parent != NO_NODE || builder->options->late_children)
		*base = parent;
	if (*base == NO_NODE)
		++*builder->options->late_children;
}

static bool take_step_with_children(void *context, const struct step *step)
{
	struct builder *builder = context;

	if (step->kind != STEP_ENTRY && step->kind != STEP_EXIT)
		return true;

	const struct task *task = recording_task(builder->recording, step->task->id);
	uint32_t *base = base_of(builder, step);

	if (*base == NO_NODE)
		return true;
	if (task->is_forked && !step->frame->level && step->frame->cause == FRAME_INHERITED) {
		if (step->kind == STEP_EXIT)
			leave_unopened(builder, base, step);
	} else if (step->kind == STEP_EXIT) {
		take_step(builder, step);
	} else {
		step->frame->mark =
			recent_child_of(builder, step->depth ? step->frame->mark : *base, step);
		if (function_forks(recording_function(builder->recording, step->id)))
			*map_insert(&builder->fork_nodes->forks, task->pid) = step->frame->mark;
	}
	return true;
}

static bool has_child_without_callers(const struct recording *recording)
{
	vec_for_each(task, &recording->catalog.tasks) {
		if (task->is_forked && task->unseen_depth)
			return true;
	}
	return false;
}

static void walk_with_children(struct builder *builder, struct walk_options options)
{
	struct fork_nodes fork_nodes = {
		.tasks =
			xcalloc(builder->recording->catalog.tasks.count, sizeof(*fork_nodes.tasks)),
	};

	builder->fork_nodes = &fork_nodes;
	options.in_time_order = true;
	walk(builder->recording, &options, take_step_with_children, builder);
	builder->fork_nodes = NULL;
	map_free(&fork_nodes.forks);
	map_free(&fork_nodes.taken);
	free(fork_nodes.tasks);
}

static void builder_free(struct builder *builder)
{
	vec_free(&builder->tree);
	free(builder->recent);
	vec_free(&builder->children);
}

/* Adds `from` to `into`, and frees it. Both must have the same roots. */
static void absorb(struct builder *into, struct builder *from)
{
	auto_free uint32_t *places = xcalloc(from->tree.count, sizeof(*places));

	for (uint32_t id = 0; id < from->tree.count; id++) {
		const struct call_node *node = &from->tree.items[id];

		places[id] =
			node->depth ? child_of(into, places[node->parent], node->function) : id;
		add_sums(&into->tree.items[places[id]], node);
	}
	builder_free(from);
}

static void finish(struct builder *builder, struct call_tree *out)
{
	struct call_node *nodes = builder->tree.items;
	size_t count = builder->tree.count;
	auto_free struct {
		uint64_t first_time, id;
	} *order = xcalloc(count, sizeof(*order));

	for (size_t id = 0; id < count; id++) {
		order[id].first_time = nodes[id].first_time;
		order[id].id = id;
		if (!nodes[id].spans)
			nodes[id].total_min = nodes[id].self_min = 0;
	}
	sort_by_leading_key(order, count, sizeof(*order));
	for (size_t i = count; i-- > 0;) {
		struct call_node *node = &nodes[order[i].id];

		if (node->parent == NO_NODE)
			continue;
		node->next_sibling = nodes[node->parent].first_child;
		nodes[node->parent].first_child = (uint32_t)order[i].id;
	}
	*out = builder->tree;
	builder->tree = (struct call_tree){};
	builder_free(builder);
}

static uint32_t *make_keys(const struct recording *recording, bool keeps_namesakes)
{
	uint32_t *keys = xcalloc(recording->catalog.functions.count, sizeof(*keys));

	for (uint32_t id = 0; id < recording->catalog.functions.count; id++)
		keys[id] = keeps_namesakes ? id : recording_function(recording, id)->namesake;
	return keys;
}

/* A call that is still open has no time yet, so it gets that of its callees. */
static struct call_tree copy_partial(const struct builder *builder)
{
	auto_free uint64_t *below = xcalloc(builder->tree.count, sizeof(*below));
	struct builder copy = {};
	struct call_tree tree;

	vec_resize(&copy.tree, builder->tree.count);
	for (size_t id = copy.tree.count; id-- > 0;) {
		struct call_node *node = &copy.tree.items[id];

		*node = builder->tree.items[id];
		node->total = MAX(node->total, below[id]);
		if (node->depth)
			below[node->parent] += node->total;
	}
	finish(&copy, &tree);
	return tree;
}

struct partial_watcher {
	const struct builder *builder; /* of the caller's thread */
	struct walk_watcher next;
};

static bool offer_partial(void *context, uint64_t done, uint64_t total)
{
	const struct partial_watcher *watcher = context;
	const struct call_tree_options *options = watcher->builder->options;

	if (done < total && options->wants_partial(options->context))
		options->take_partial(options->context, copy_partial(watcher->builder));
	return !watcher->next.watch || watcher->next.watch(watcher->next.context, done, total);
}

void call_tree_collect(const struct recording *recording, const struct walk_options *walk_options,
		       const struct call_tree_options *options, struct call_tree *out)
{
	auto_free uint32_t *keys = make_keys(recording, options->keeps_namesakes);
	size_t root_count = options->by_session ? MAX(recording->catalog.sessions.count, 1) : 1;
	bool lacks_callers = has_child_without_callers(recording);
	size_t thread_count = lacks_callers ? 1 : walk_thread_count(recording);
	struct builder builders[WALK_MOST_THREADS] = {};
	void *contexts[WALK_MOST_THREADS];
	struct walk_options with_loop = *walk_options;
	struct partial_watcher partial = { &builders[0], walk_options->watcher };

	if (options->wants_partial)
		with_loop.watcher = (struct walk_watcher){ offer_partial, &partial };
	with_loop.compensates = true;
	with_loop.plain_loop = take_plain_steps;
	for (size_t i = 0; i < MAX(thread_count, 1); i++) {
		builders[i] =
			(struct builder){ recording, options, keys,
					  .recent = xcalloc(1 << RECENT_BITS, sizeof(uint32_t)) };
		contexts[i] = &builders[i];
		for (size_t root = 0; root < root_count; root++)
			add_node(&builders[i], NO_NODE, 0);
	}
	if (lacks_callers)
		walk_with_children(&builders[0], *walk_options);
	else
		walk_in_parallel(recording, &with_loop, take_step, contexts, thread_count);
	for (size_t i = 1; i < thread_count; i++)
		absorb(&builders[0], &builders[i]);
	finish(&builders[0], out);
	vec_for_each(node, out) {
		if (node->depth != 1)
			continue;
		out->items[node->parent].total += node->total;
		out->items[node->parent].total_removed += node->total_removed;
	}
}

void call_tree_merge(const struct recording *recording, const struct call_tree *tree,
		     const uint32_t *nodes, size_t count, struct call_tree *out)
{
	auto_free uint32_t *keys = make_keys(recording, false);
	auto_vec VEC(uint32_t) path = {}; /* in the new tree, by depth */
	struct builder builder = { recording, .keys = keys };

	add_node(&builder, NO_NODE, 0);
	for (const uint32_t *top = nodes; top < nodes + count; top++) {
		for (uint32_t id = *top; id != NO_NODE; id = call_tree_next(tree, *top, id)) {
			const struct call_node *node = &tree->items[id];

			path.count = node->depth - tree->items[*top].depth;
			vec_push(&path,
				 path.count ? child_of(&builder, vec_last(&path), node->function)
					    : 0);
			add_sums(&builder.tree.items[vec_last(&path)], node);
		}
	}
	finish(&builder, out);
}

uint32_t call_tree_skip(const struct call_tree *tree, uint32_t root, uint32_t node)
{
	while (node != root && tree->items[node].next_sibling == NO_NODE)
		node = tree->items[node].parent;
	return node == root ? NO_NODE : tree->items[node].next_sibling;
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t root, uint32_t node)
{
	uint32_t child = tree->items[node].first_child;

	return child != NO_NODE ? child : call_tree_skip(tree, root, node);
}
