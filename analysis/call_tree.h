/*
 * call_tree: the calls of a recording, merged by the path that leads to them.
 *
 * Nodes lie in one array, and name each other by index. A parent precedes its children, and
 * siblings are linked in the order of their first call. Memory grows with the number of paths.
 */
#pragma once

#include "analysis/walk.h"

#define NO_NODE UINT32_MAX

struct call_node {
	uint64_t calls;
	uint64_t spans; /* how many durations went into the times */
	uint64_t total, self;
	uint64_t total_removed, self_removed; /* the tracer's cost, which is not in those */
	uint64_t total_min, total_max, self_min, self_max;
	uint64_t first_time; /* of its first call */
	uint32_t function;   /* the first one called, of those that share its name. 0 in a root */
	uint32_t parent, first_child, next_sibling;
	uint32_t depth; /* 0 in a root */
};

struct call_tree {
	struct call_node *items;
	size_t count, capacity;
};

/* Zero gives one root, node 0, whose total is that of its children. */
struct call_tree_options {
	bool by_session;      /* a root for each session instead, at the index of its id */
	bool keeps_namesakes; /* functions of one name get a node each */
	uint64_t grain;       /* the caller's self time also gets a call's time modulo this */
	/*
	 * If not NULL, a second child of the same fork in uftrace's data is left out until it calls
	 * exec, as in uftrace's graph, and is counted here.
	 */
	uint32_t *late_children;
	/*
	 * If not NULL, these are called now and then in the caller's thread. Whenever the first
	 * agrees, the second takes over a tree of some of the calls that have been read so far.
	 */
	bool (*wants_partial)(void *context);
	void (*take_partial)(void *context, struct call_tree tree);
	void *context;
};

void call_tree_collect(const struct recording *recording, const struct walk_options *walk_options,
		       const struct call_tree_options *options, struct call_tree *out);

/* Makes a tree whose root is the sum of `count` nodes, with their subtrees merged by name. */
void call_tree_merge(const struct recording *recording, const struct call_tree *tree,
		     const uint32_t *nodes, size_t count, struct call_tree *out);

/* The node after `node` in a depth-first walk of the subtree of `root`, or NO_NODE. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t root, uint32_t node);

/* The same, but passing over the subtree of `node`. */
uint32_t call_tree_skip(const struct call_tree *tree, uint32_t root, uint32_t node);
