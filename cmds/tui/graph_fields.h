/* graph_fields: the columns of a merged call tree. */
#pragma once

#include "cmds/fields.h"
#include "cmds/views/table.h"
#include "trace/call_tree.h"

enum graph_field {
	GRAPH_TOTAL,
	GRAPH_TOTAL_AVG,
	GRAPH_TOTAL_MIN,
	GRAPH_TOTAL_MAX,
	GRAPH_SELF,
	GRAPH_SELF_AVG,
	GRAPH_SELF_MIN,
	GRAPH_SELF_MAX,
	GRAPH_ADDRESS,
	GRAPH_FIELD_COUNT,
};

extern const struct column graph_columns[GRAPH_FIELD_COUNT];

/* `text` is the value of -f, or NULL. */
struct error *graph_fields_parse(const char *text, uint32_t *chosen);

/* A text that the cell points to lives in `scratch`. */
struct cell graph_cell(const struct recording *recording, const struct call_node *node,
		       enum graph_field field, struct bytes *scratch);
