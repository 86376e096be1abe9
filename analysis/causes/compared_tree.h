/*
 * compared_tree: merges the chosen calls of a function by path, the slow ones beside the typical.
 *
 * Pre-emptions and waits for calltrail can strike anywhere. So they are children of the root, and
 * their time is in no other node.
 */
#pragma once

#include "analysis/causes/call_choice.h"
#include "utils/bytes.h"

enum call_group {
	GROUP_SLOW,
	GROUP_TYPICAL,
	GROUP_COUNT
};

/* Node 0 is not used, so 0 means none. */
#define COMPARED_ROOT 1

struct compared_node {
	uint64_t calls[GROUP_COUNT], total[GROUP_COUNT];
	uint64_t displaced[GROUP_COUNT]; /* of `total`: what has moved to a child of the root */
	uint32_t function, parent, first_child, next_sibling, depth;
};

/* Payloads (trace/value.h), which may be empty. */
struct call_values {
	struct bytes arguments, result;
};

struct compared_tree {
	VEC(struct compared_node) nodes;
	VEC(struct call_values) values[GROUP_COUNT]; /* of the first calls of each group */
};

/* The choice must have a slow call. */
void compared_tree_make(const struct recording *recording, const struct walk_options *options,
			const struct call_choice *choice, struct compared_tree *out);
void compared_tree_free(struct compared_tree *tree);
