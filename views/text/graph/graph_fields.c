#include "views/text/graph/graph_fields.h"

static const char *const names[] = { "total",     "self",     "addr",     "total-avg", "total-max",
				     "total-min", "self-avg", "self-max", "self-min",  NULL };

const struct field_names graph_fields = { names, FIELD_BIT(GRAPH_TOTAL),
					  FIELD_BIT(GRAPH_FIELD_COUNT) - 1 };

uint64_t graph_field_value(const struct recording *recording, const struct call_node *node,
			   enum graph_field field, uint32_t task)
{
	uint64_t count = MAX(
		recording->conventions.graph.averages_over_calls ? node->calls : node->spans, 1);
	const uint64_t values[GRAPH_FIELD_COUNT] = {
		node->total,         node->self,      0,
		node->total / count, node->total_max, node->total_min,
		node->self / count,  node->self_max,  node->self_min,
	};

	if (field != GRAPH_ADDRESS || task == NO_TASK)
		return values[field];
	return catalog_address(&recording->catalog, node->function, task, node->first_time);
}

bool graph_field_is_uncertain(const struct call_node *node, enum graph_field field)
{
	if (field == GRAPH_SELF || field == GRAPH_SELF_AVG)
		return call_cost_hides(node->self, node->self_removed);
	return (field == GRAPH_TOTAL || field == GRAPH_TOTAL_AVG) &&
	       call_cost_hides(node->total, node->total_removed);
}
