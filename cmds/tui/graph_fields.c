#include "cmds/tui/graph_fields.h"

const struct column graph_columns[GRAPH_FIELD_COUNT] = {
	{ "total", "Total time", CELL_DURATION, 10 },
	{ "total-avg", "Total avg", CELL_DURATION, 10 },
	{ "total-min", "Total min", CELL_DURATION, 10 },
	{ "total-max", "Total max", CELL_DURATION, 10 },
	{ "self", "Self time", CELL_DURATION, 10 },
	{ "self-avg", "Self avg", CELL_DURATION, 10 },
	{ "self-min", "Self min", CELL_DURATION, 10 },
	{ "self-max", "Self max", CELL_DURATION, 10 },
	{ "addr", "Address", CELL_CENTERED, 12 },
};

struct error *graph_fields_parse(const char *text, uint32_t *chosen)
{
	const char *names[GRAPH_FIELD_COUNT + 1] = {};
	const struct field_names fields = { names, FIELD_BIT(GRAPH_TOTAL),
					    FIELD_BIT(GRAPH_FIELD_COUNT) - 1 };

	for (enum graph_field field = 0; field < GRAPH_FIELD_COUNT; field++)
		names[field] = graph_columns[field].name;
	return fields_parse(text, &fields, chosen);
}

struct cell graph_cell(const struct recording *recording, const struct call_node *node,
		       enum graph_field field, struct bytes *scratch)
{
	uint64_t spans = MAX(node->spans, 1);
	const uint64_t times[] = { node->total,     node->total / spans, node->total_min,
				   node->total_max, node->self,          node->self / spans,
				   node->self_min,  node->self_max };

	if (field != GRAPH_ADDRESS)
		return (struct cell){ .number = times[field] };
	scratch->count = 0;
	text_add_hex(scratch,
		     catalog_address(&recording->catalog, node->function, 0, node->first_time), 12);
	return (struct cell){ .text = text_string(scratch) };
}
