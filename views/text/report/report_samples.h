/*
 * report_samples: ranks functions by the samples that found them running. The reports by line,
 * module and thread have the same columns.
 */
#pragma once

#include "views/text/report/report_rows.h"

/*
 * `fields` and `sort` are the values of -f and -s, or NULL. The caller frees the keys. Without
 * `of_samples`, the number of calls takes the place of the number of samples.
 */
struct error *report_samples_parse(const char *fields, const char *sort, bool of_samples,
				   struct report_layout *out);

/* What the columns are worked out from. */
struct share_columns {
	const struct report_layout *layout;
	uint64_t whole;  /* all self time */
	uint64_t period; /* of a sample, or 0 for calls */
};

/* The CPU time that one sample of the recording stands for. */
uint64_t report_samples_period(const struct recording *recording);

void share_columns_add(const struct share_columns *columns, struct table *table);

/* Fills a cell for each of those columns, and returns the cell after the last. */
struct cell *share_columns_fill(const struct share_columns *columns, struct cell self,
				struct cell total, uint64_t calls, struct cell *out);

/* The rows are of a walk of samples, and are sorted here. */
void report_samples_print(struct output *output, enum table_format format,
			  const struct report_layout *layout, const struct recording *recording,
			  struct report_rows *rows);
