/* graph: prints the calls merged by their path, or the tree of processes and threads. */
#pragma once

#include "analysis/view_options.h"
#include "views/output_options.h"

/* Zero is the default. */
struct graph_options {
	struct view_options view;
	const char *fields, *format;
	const char *function;        /* to put at the root, or NULL for each program */
	const char *other_directory; /* --diff */
	bool by_task;
};

struct error *graph_print(const struct graph_options *args, const char *directory,
			  struct output_options output_options);
