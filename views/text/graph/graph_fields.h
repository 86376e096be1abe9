/* graph_fields: the columns of a merged call tree, and their values. */
#pragma once

#include "analysis/call_tree.h"
#include "views/fields.h"

enum graph_field {
	GRAPH_TOTAL,
	GRAPH_SELF,
	GRAPH_ADDRESS,
	GRAPH_TOTAL_AVG,
	GRAPH_TOTAL_MAX,
	GRAPH_TOTAL_MIN,
	GRAPH_SELF_AVG,
	GRAPH_SELF_MAX,
	GRAPH_SELF_MIN,
	GRAPH_FIELD_COUNT
};

extern const struct field_names graph_fields;

/* The address is that in `task`, and 0 for NO_TASK. */
uint64_t graph_field_value(const struct recording *recording, const struct call_node *node,
			   enum graph_field field, uint32_t task);

/* See call_cost_hides(). */
bool graph_field_is_uncertain(const struct call_node *node, enum graph_field field);
