/* graph_diff: prints the merged calls of two recordings as one tree, with their differences. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/diff/pairing.h"
#include "views/text/graph/graph_tree.h"

extern const struct field_names graph_diff_fields;

/* `function` is the root, or NULL for all calls. False if neither recording has a call of it. */
bool graph_diff_print(const struct graph *graph, const struct analysis *const sides[SIDE_COUNT],
		      const char *function, bool as_json);
