/* graph_tree: prints a merged call tree, as text or as JSON. */
#pragma once

#include "analysis/view_options.h"
#include "views/output.h"
#include "views/text/graph/graph_fields.h"

struct graph {
	struct output *output;
	const struct recording *recording;
	const struct view_options *view;
	uint32_t fields;
	uint32_t task; /* whose addresses are shown */

	const struct call_tree *tree;
	uint32_t root;
	const char *program; /* the root's name, or NULL if the root is a function */
	uint32_t most_depth; /* below the root, or below a call of its function; 0 for any */
};

void graph_print_text(const struct graph *graph);
void graph_print_json(const struct graph *graph);
