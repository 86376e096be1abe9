/* report_samples: ranks functions by the samples that found them running. */
#pragma once

#include "views/text/report/report_rows.h"

/* `fields` and `sort` are the values of -f and -s, or NULL. The caller frees the keys. */
struct error *report_samples_parse(const char *fields, const char *sort, struct report_layout *out);

/* The rows are of a walk of samples, and are sorted here. */
void report_samples_print(struct output *output, enum table_format format,
			  const struct report_layout *layout, const struct recording *recording,
			  struct report_rows *rows);
