/* graph_tasks: prints the tree of processes and their threads. */
#pragma once

#include "analysis/walk.h"
#include "views/fields.h"
#include "views/output.h"

extern const struct field_names graph_task_fields;

void graph_tasks_print(struct output *output, const struct recording *recording,
		       const struct walk_options *options, uint32_t fields, bool as_json);
