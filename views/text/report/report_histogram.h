/* report_histogram: how long one function's calls took, in buckets that double. */
#pragma once

#include "views/text/report/report_rows.h"

/* The row needs its distribution. */
void report_histogram_print(struct output *output, enum table_format format,
			    const struct report_row *row);
