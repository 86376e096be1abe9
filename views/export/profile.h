/* profile: merges the calls into a tree or a list of edges, for exports without a timeline. */
#pragma once

#include "analysis/diff/diff_tree.h"
#include "views/export/export.h"

/* One tree, whose root is node 0. For `grain`, see struct call_tree_options. */
void profile_tree(const struct export_job *job, uint64_t grain, struct call_tree *out);

/* With --diff: lays such a tree over that of the base. */
void profile_diff(const struct export_job *job, const struct call_tree *tree,
		  struct diff_tree *out);

#define NO_CALLER UINT32_MAX

/* A new string: a function's name with any mark or, for NO_CALLER, the program's. */
char *profile_name(const struct export_job *job, uint32_t id) NEVER_NULL;

/* All the calls from one function to another. Each stands for its namesakes too. */
struct profile_edge {
	uint32_t caller, callee;
	uint64_t calls, total, self;
};

struct profile_edges {
	struct profile_edge *items;
	size_t count, capacity;
};

/* In the order in which a depth-first walk meets them. */
void profile_edges(const struct recording *recording, const struct call_tree *tree,
		   struct profile_edges *out);
