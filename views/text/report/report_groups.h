/* report_groups: prints the report with a row for each source line, module or thread. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/groups.h"
#include "views/text/report/report_rows.h"

/* The layout is that of report_samples_parse(). */
void report_groups_print(struct output *output, enum table_format format,
			 const struct report_layout *layout, const struct analysis *analysis,
			 enum grouping grouping);
