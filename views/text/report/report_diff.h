/* report_diff: the difference between two recordings' reports, other less base. */
#pragma once

#include "views/text/report/report_options.h"
#include "views/text/report/report_rows.h"

struct report_side {
	const struct recording *recording;
	struct report_rows rows;
};

/* Sorts the rows of both sides. `growths` may be NULL, and shows only in JSON. */
void report_diff_print(struct output *output, enum table_format format,
		       const struct report_layout *layout, const struct diff_policy *policy,
		       struct report_side sides[2], const struct growths *growths);
