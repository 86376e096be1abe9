#include "analysis/diff/diff_tree.h"

/* A path that is yet to be added. */
struct pending {
	struct diff_node node;
	uint32_t base_node; /* or NO_NODE */
	uint32_t rank;      /* among its siblings, by first call */
};

struct overlay {
	const struct recording *const *recordings;
	const struct call_tree *trees;
	const uint32_t *partners;
	uint32_t *places; /* by the other's namesake: a child's place in `waiting`, from 1 */
	VEC(struct pending) waiting;
};

static void take_figures(const struct overlay *overlay, enum side side, uint32_t id,
			 struct pending *pending)
{
	const struct call_node *node = &overlay->trees[side].items[id];

	*(side == SIDE_BASE ? &pending->base_node : &pending->node.other_node) = id;
	pending->node.sides[side] = (struct diff_figures){ node->calls, node->total, node->self };
	if (node->depth &&
	    (!pending->node.function || !function_has_own_title(pending->node.function)))
		pending->node.function =
			recording_function(overlay->recordings[side], node->function);
}

static struct pending *add_pending(struct overlay *overlay, uint32_t depth)
{
	vec_push(&overlay->waiting, { { .other_node = NO_NODE, .depth = depth },
				      NO_NODE,
				      (uint32_t)overlay->waiting.count });
	return &vec_last(&overlay->waiting);
}

static uint32_t first_child(const struct call_tree *tree, uint32_t node)
{
	return node == NO_NODE ? NO_NODE : tree->items[node].first_child;
}

static uint32_t *place_of(const struct overlay *overlay, uint32_t other_node)
{
	uint32_t function = overlay->trees[SIDE_OTHER].items[other_node].function;

	return &overlay->places[recording_function(overlay->recordings[SIDE_OTHER], function)
					->namesake];
}

static void add_children(struct overlay *overlay, const struct pending *parent)
{
	const struct call_tree *base = &overlay->trees[SIDE_BASE],
			       *other = &overlay->trees[SIDE_OTHER];
	uint32_t depth = parent->node.depth + 1,
		 first = first_child(other, parent->node.other_node);

	for (uint32_t id = first; id != NO_NODE; id = other->items[id].next_sibling) {
		take_figures(overlay, SIDE_OTHER, id, add_pending(overlay, depth));
		*place_of(overlay, id) = (uint32_t)overlay->waiting.count;
	}
	for (uint32_t id = first_child(base, parent->base_node); id != NO_NODE;
	     id = base->items[id].next_sibling) {
		uint32_t partner = overlay->partners[base->items[id].function];
		uint32_t place = partner == NO_FUNCTION ? 0 : overlay->places[partner];

		take_figures(overlay, SIDE_BASE, id,
			     place ? &overlay->waiting.items[place - 1]
				   : add_pending(overlay, depth));
	}
	for (uint32_t id = first; id != NO_NODE; id = other->items[id].next_sibling)
		*place_of(overlay, id) = 0;
}

static int64_t growth(const struct overlay *overlay, const struct pending *pending)
{
	const struct diff_figures *sides = pending->node.sides;

	if (overlay->recordings[SIDE_BASE]->has_no_times ||
	    overlay->recordings[SIDE_OTHER]->has_no_times)
		return diff_change(sides[SIDE_BASE].calls, sides[SIDE_OTHER].calls);
	return diff_change(sides[SIDE_BASE].total, sides[SIDE_OTHER].total);
}

/* The last is taken first. */
static int compare_siblings(const void *left, const void *right, void *overlay)
{
	const struct pending *one = left, *other = right;

	return COMPARE(growth(overlay, one), growth(overlay, other))
		       ?: COMPARE(other->rank, one->rank);
}

void diff_tree_make(const struct recording *const recordings[SIDE_COUNT],
		    const struct call_tree trees[SIDE_COUNT], struct diff_tree *out)
{
	auto_free uint32_t *partners =
		pairing_find_partners(recordings[SIDE_BASE], recordings[SIDE_OTHER]);
	auto_free uint32_t *places =
		xcalloc(recordings[SIDE_OTHER]->catalog.functions.count, sizeof(*places));
	struct overlay overlay = { recordings, trees, partners, .places = places };
	struct pending *root = add_pending(&overlay, 0);

	*out = (struct diff_tree){};
	take_figures(&overlay, SIDE_BASE, 0, root);
	take_figures(&overlay, SIDE_OTHER, 0, root);
	while (overlay.waiting.count) {
		struct pending next = overlay.waiting.items[--overlay.waiting.count];
		size_t first = overlay.waiting.count;

		vec_push(out, next.node);
		add_children(&overlay, &next);

		struct pending *children = &overlay.waiting.items[first];
		size_t count = overlay.waiting.count - first;

		qsort_r(children, count, sizeof(*children), compare_siblings, &overlay);
		for (size_t i = 0; i < count; i++) {
			children[i].node.has_siblings = count > 1;
			children[i].node.is_last_sibling = !i;
		}
	}
	vec_free(&overlay.waiting);
}
