/*
 * diff_tree: lays the call trees of two recordings over each other.
 *
 * Nodes are in depth-first order, and the sibling that grew most comes first.
 */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/diff/pairing.h"

struct diff_figures {
	uint64_t calls, total, self;
};

struct diff_node {
	const struct function *function; /* NULL in the root */
	struct diff_figures sides[SIDE_COUNT];
	uint32_t other_node; /* in the other's tree, or NO_NODE */
	uint32_t depth;
	bool has_siblings, is_last_sibling;
};

struct diff_tree {
	struct diff_node *items;
	size_t count, capacity;
};

/* Each tree has one root, node 0. Rename the recordings' stripped functions first. */
void diff_tree_make(const struct recording *const recordings[SIDE_COUNT],
		    const struct call_tree trees[SIDE_COUNT], struct diff_tree *out);

static inline int64_t diff_change(uint64_t base, uint64_t other)
{
	return (int64_t)(other - base);
}
