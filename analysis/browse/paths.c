#include "analysis/browse/paths.h"

#include "utils/map.h"
#include "utils/sort.h"

#define MOST_CALLER_LEVELS 64

static uint32_t name_of(const struct recording *recording, uint32_t function)
{
	return recording_function(recording, function)->namesake;
}

static bool is_of(const struct recording *recording, const struct call_node *node,
		  uint32_t function)
{
	return node->depth && name_of(recording, node->function) == name_of(recording, function);
}

void paths_sort(struct call_tree *tree, bool by_time)
{
	auto_free struct {
		uint64_t key, node;
	} *order = xcalloc(tree->count + 1, sizeof(*order));

	for (size_t i = 0; i < tree->count; i++) {
		order[i].key = by_time ? ~tree->items[i].total : tree->items[i].first_time;
		order[i].node = i;
		tree->items[i].first_child = NO_NODE;
	}
	sort_by_leading_key(order, tree->count, sizeof(*order));
	for (size_t i = tree->count; i-- > 0;) {
		struct call_node *node = &tree->items[order[i].node];

		if (!node->depth)
			continue;
		node->next_sibling = tree->items[node->parent].first_child;
		tree->items[node->parent].first_child = (uint32_t)order[i].node;
	}
}

void paths_trace(const struct call_tree *tree, uint32_t node, struct path *out)
{
	vec_resize(out, tree->items[node].depth);
	for (size_t i = out->count; i-- > 0; node = tree->items[node].parent)
		out->items[i] = tree->items[node].function;
}

uint32_t paths_follow(const struct recording *recording, const struct call_tree *tree,
		      uint32_t root, const struct path *path)
{
	uint32_t node = root;

	for (size_t i = 0; i < path->count && node != NO_NODE; i++) {
		node = tree->items[node].first_child;
		while (node != NO_NODE && !is_of(recording, &tree->items[node], path->items[i]))
			node = tree->items[node].next_sibling;
	}
	return node;
}

uint32_t paths_heaviest_of(const struct recording *recording, const struct call_tree *tree,
			   uint32_t function)
{
	uint32_t heaviest = NO_NODE;

	vec_for_each(node, tree) {
		if (is_of(recording, node, function) &&
		    (heaviest == NO_NODE || node->total > tree->items[heaviest].total))
			heaviest = (uint32_t)(node - tree->items);
	}
	return heaviest;
}

uint32_t paths_root_of(const struct call_tree *tree, uint32_t node)
{
	while (tree->items[node].depth)
		node = tree->items[node].parent;
	return node;
}

size_t paths_search(const struct recording *recording, const struct call_tree *tree, uint32_t from,
		    const struct query *query, struct found_places *out)
{
	auto_free bool *matches = xcalloc(recording->catalog.functions.count, sizeof(bool));
	uint32_t root = paths_root_of(tree, from);
	size_t passed = 0;

	for (uint32_t id = 0; id < recording->catalog.functions.count; id++)
		matches[id] = query_matches_function(query, recording_function(recording, id));
	for (uint32_t node = root; (node = call_tree_next(tree, root, node)) != NO_NODE;) {
		if (matches[tree->items[node].function])
			vec_push(out, node);
		passed = node == from ? out->count : passed;
	}
	return passed;
}

static void add_figures(struct call_node *sum, const struct call_node *part, bool is_outermost)
{
	sum->calls += part->calls;
	sum->self += part->self;
	sum->first_time = MIN(sum->first_time, part->first_time);
	if (!is_outermost || !part->spans)
		return;
	sum->total += part->total;
	sum->total_min = sum->spans ? MIN(sum->total_min, part->total_min) : part->total_min;
	sum->self_min = sum->spans ? MIN(sum->self_min, part->self_min) : part->self_min;
	sum->total_max = MAX(sum->total_max, part->total_max);
	sum->self_max = MAX(sum->self_max, part->self_max);
	sum->spans += part->spans;
}

static uint32_t add_caller(struct call_tree *callers, uint32_t callee, uint32_t function)
{
	vec_push(callers, { .first_time = UINT64_MAX,
			    .function = function,
			    .parent = callee,
			    .first_child = NO_NODE,
			    .next_sibling = NO_NODE,
			    .depth = callee == NO_NODE ? 0 : callers->items[callee].depth + 1 });
	return (uint32_t)callers->count - 1;
}

struct inversion {
	const struct recording *recording;
	const struct call_tree *tree;
	struct call_tree *callers;
	struct map nodes; /* of `callers`, by callee and name */
};

static void add_callers_of(struct inversion *inversion, const struct call_node *node,
			   bool is_outermost)
{
	const struct call_node *above = node;
	uint32_t at = 0;

	for (int level = 0;; level++) {
		add_figures(&inversion->callers->items[at], node, is_outermost);
		above = &inversion->tree->items[above->parent];
		if (!above->depth || level == MOST_CALLER_LEVELS)
			return;

		uint64_t key = (uint64_t)at << 32 | name_of(inversion->recording, above->function);
		uint64_t *known = map_insert(&inversion->nodes, key);

		if (!*known)
			*known = add_caller(inversion->callers, at, above->function);
		at = (uint32_t)*known;
	}
}

bool paths_around(const struct recording *recording, const struct call_tree *tree,
		  uint32_t function, struct call_tree *callers, struct call_tree *callees)
{
	struct inversion inversion = { recording, tree, .callers = callers };
	auto_free bool *lies_within = xcalloc(tree->count + 1, sizeof(bool));
	auto_vec VEC(uint32_t) outermost = {};

	*callers = *callees = (struct call_tree){};
	add_caller(callers, NO_NODE, function);
	for (uint32_t id = 0; id < tree->count; id++) {
		const struct call_node *node = &tree->items[id];

		lies_within[id] = node->depth && lies_within[node->parent];
		if (!is_of(recording, node, function))
			continue;
		add_callers_of(&inversion, node, !lies_within[id]);
		if (!lies_within[id])
			vec_push(&outermost, id);
		lies_within[id] = true;
	}
	map_free(&inversion.nodes);
	if (!outermost.count)
		return false;
	call_tree_merge(recording, tree, outermost.items, outermost.count, callees);
	callees->items[0].function = function;
	paths_sort(callers, true);
	paths_sort(callees, true);
	return true;
}
