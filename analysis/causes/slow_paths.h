/*
 * slow_paths: ranks the paths beneath a function by how much longer they take in its slow calls.
 *
 * The paths do not overlap. Where slow calls do something that typical ones seldom do, all of that
 * is one path, which goes as deep as nearly all of its time does. Elsewhere a path ends in the
 * function whose own code takes longer. What explains under 2% is left out.
 */
#pragma once

#include "analysis/causes/compared_tree.h"

enum path_extent {
	EXTENT_WHOLE,     /* the last function, with all that it calls */
	EXTENT_OWN_CODE,  /* only its self time */
	EXTENT_SCATTERED, /* its self time, and callees that explain little each */
};

struct slow_path_list {
	struct slow_path *items;
	size_t count, capacity;
};

struct slow_path {
	uint32_t node;
	enum path_extent extent;
	double time[GROUP_COUNT];    /* ns in one call, on average */
	struct slow_path_list parts; /* of an EXTENT_WHOLE: where most of it lies */
};

static inline double slow_path_extra(const struct slow_path *path)
{
	return path->time[GROUP_SLOW] - path->time[GROUP_TYPICAL];
}

/* All of a node's time. */
struct slow_path slow_path_whole(const struct compared_tree *tree, uint32_t id);

/* How often a node is called within one call of the root, on average. */
double slow_path_calls(const struct compared_tree *tree, uint32_t node, enum call_group group);

/* How much longer a function takes in a slow call, over all paths. */
double slow_paths_extra_of(const struct compared_tree *tree, uint32_t function);

/* The path that explains most comes first. */
void slow_paths_rank(const struct compared_tree *tree, struct slow_path_list *out);
void slow_paths_free(struct slow_path_list *paths);
