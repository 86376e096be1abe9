/*
 * paths: sorts, searches and inverts a merged call tree, for the TUI.
 *
 * Functions with the same `namesake` count as one. Only paths_sort() changes the tree.
 */
#pragma once

#include "analysis/browse/search.h"
#include "analysis/call_tree.h"

/* Functions, outermost first. */
struct path {
	uint32_t *items;
	size_t count, capacity;
};

/* Links all siblings anew: the longest first, or in the order of their first calls. */
void paths_sort(struct call_tree *tree, bool by_time);

/* Replaces `out` with the way from the root to a node. */
void paths_trace(const struct call_tree *tree, uint32_t node, struct path *out);

/* The node that a path leads to from `root`, or NO_NODE. */
uint32_t paths_follow(const struct recording *recording, const struct call_tree *tree,
		      uint32_t root, const struct path *path);

/* Where a function takes most time, or NO_NODE. */
uint32_t paths_heaviest_of(const struct recording *recording, const struct call_tree *tree,
			   uint32_t function);

uint32_t paths_root_of(const struct call_tree *tree, uint32_t node);

struct found_places {
	uint32_t *items;
	size_t count, capacity;
};

/*
 * Appends the nodes that match, depth first, of all below the root of `from`. Returns how many of
 * them are `from` or come before it.
 */
size_t paths_search(const struct recording *recording, const struct call_tree *tree, uint32_t from,
		    const struct query *query, struct found_places *out);

/*
 * Two new trees with a function at node 0, or false if it never ran. In `callers` a node's children
 * are its callers, and its figures are the function's own when reached that way; the total of a
 * recursive call counts with its outermost one. `callees` merges what the outermost calls called.
 */
bool paths_around(const struct recording *recording, const struct call_tree *tree,
		  uint32_t function, struct call_tree *callers, struct call_tree *callees);
