/* graph_backtraces: finds and prints the paths that lead to a function, for `graph FUNCTION`. */
#pragma once

#include "views/text/graph/graph_tree.h"

struct graph_nodes {
	uint32_t *items;
	size_t count, capacity;
};

/* The outermost nodes of a function below graph->root, the one first called last. */
void graph_find_function(const struct graph *graph, const char *name, struct graph_nodes *out);

void graph_print_backtraces(const struct graph *graph, const struct graph_nodes *ends);
void graph_print_backtraces_json(const struct graph *graph, const struct graph_nodes *ends);
