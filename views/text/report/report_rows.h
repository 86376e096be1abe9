/*
 * report_rows: the fields of a report on functions, their values and the order of the rows.
 *
 * The report and the TUI both use it, so they show the same figures.
 */
#pragma once

#include "analysis/statistics.h"
#include "views/fields.h"
#include "views/text/table.h"

enum report_field {
	REPORT_TOTAL,
	REPORT_TOTAL_AVG,
	REPORT_TOTAL_MIN,
	REPORT_TOTAL_MAX,
	REPORT_SELF,
	REPORT_SELF_AVG,
	REPORT_SELF_MIN,
	REPORT_SELF_MAX,
	REPORT_CALLS,
	REPORT_SIZE,
	REPORT_TOTAL_STDV,
	REPORT_SELF_STDV,
	REPORT_TOTAL_MIN_TIME,
	REPORT_TOTAL_MAX_TIME,
	REPORT_SELF_MIN_TIME,
	REPORT_SELF_MAX_TIME,
	REPORT_P50,
	REPORT_P90,
	REPORT_P99,
	REPORT_P999,
	REPORT_ON_CPU,
	REPORT_OFF_CPU,
	REPORT_CPU_COUNT,
	REPORT_CPU_MASK,
	REPORT_CPU_LIST,
	REPORT_FIELD_COUNT,
	REPORT_NAME = REPORT_FIELD_COUNT, /* a sort key only */
};

#define REPORT_PERCENTILES                                                                         \
	(FIELD_BIT(REPORT_P50) | FIELD_BIT(REPORT_P90) | FIELD_BIT(REPORT_P99) |                   \
	 FIELD_BIT(REPORT_P999))
#define REPORT_CPUS                                                                                \
	(FIELD_BIT(REPORT_CPU_COUNT) | FIELD_BIT(REPORT_CPU_MASK) | FIELD_BIT(REPORT_CPU_LIST))

extern const struct column report_columns[REPORT_FIELD_COUNT];

enum report_average {
	AVERAGE_NONE,
	AVERAGE_TOTAL,
	AVERAGE_SELF,
};

struct report_layout {
	uint32_t fields;       /* FIELD_BIT() of each */
	struct sort_keys keys; /* enum report_field; never empty */
};

/* `fields` and `sort` are the values of -f and -s, or NULL. The caller frees the keys. */
struct error *report_layout_parse(const char *fields, const char *sort, enum report_average average,
				  bool is_diff, struct report_layout *out);

/* What must be collected for the fields and the keys. */
struct statistics_options report_layout_needs(const struct report_layout *layout);

struct report_row {
	const struct function *function;
	struct function_statistics *statistics;
	uint64_t sort_key; /* the first sort key's value, cached for speed */
};

struct report_rows {
	struct report_row *items;
	size_t count, capacity;
};

/* The rows point into `statistics`. */
void report_rows_make(const struct recording *recording, struct statistics *statistics,
		      struct report_rows *out);

/* A function with no timed call has no times, except for a total that samples have given it. */
bool report_row_lacks(const struct report_row *row, enum report_field field);

/*
 * 0 for a field that is no number, or that the row lacks. It is worked out anew, so that a million
 * rows stay small.
 */
uint64_t report_row_value(const struct report_row *row, enum report_field field);

/* Largest first, but names from A to Z; ties go by name. */
void report_rows_sort(struct report_rows *rows, const struct sort_keys *keys);

/* A text that the cell points to lives in `scratch`. */
struct cell report_row_cell(const struct report_row *row, enum report_field field,
			    struct bytes *scratch);
