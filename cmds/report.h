/* report: the command, for live to run too. */
#pragma once

#include "cmds/command.h"
#include "cmds/options/view_options.h"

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

struct report_args {
	struct view_options view;
	const char *fields, *format, *sort;
	const char *other_directory; /* --diff */
	struct diff_policy diff;
	const char *histogram; /* a function's name */
	bool averages_total, averages_self, by_task;
};

/* Fills a struct report_args. */
extern const struct option_spec report_option_table[];

/* Finds a mistake in the options before there is a recording. */
struct error *report_check(const struct report_args *args);

struct error *report_run(void *args, struct invocation *invocation);
