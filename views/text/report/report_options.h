/* report_options: what the user chose for report. Zero is the default. */
#pragma once

#include "analysis/diff/growth.h"
#include "analysis/groups.h"
#include "analysis/view_options.h"

enum diff_column {
	DIFF_DIFFERENCE,
	DIFF_BASE,
	DIFF_OTHER,
};

struct diff_policy {
	bool is_signed; /* sorts by the difference itself, not by its size */
	bool is_full;   /* shows both sides too */
	bool in_percent;
	enum diff_column sort_column;
};

struct report_options {
	struct view_options view;
	const char *fields, *format, *sort;
	const char *other_directory; /* --diff */
	struct diff_policy diff;
	struct growth_limit limit; /* --fail-above */
	enum grouping grouping;    /* --by */
	const char *histogram;     /* a function's name */
	bool of_locks, of_wakeups, of_crashes;
	bool averages_total, averages_self, by_task;
};
