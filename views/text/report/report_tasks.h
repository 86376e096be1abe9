/* report_tasks: report --task, a row for each thread. */
#pragma once

#include "views/text/report/report_rows.h"

/* As report_layout_parse(), for the fields and keys of threads. */
struct error *report_tasks_parse(const char *fields, const char *sort, struct report_layout *out);

void report_tasks_print(struct output *output, enum table_format format,
			const struct report_layout *layout, const struct recording *recording,
			const struct walk_options *options);
