/* why: explains a function's slow calls, or lists the functions whose slow calls cost most. */
#pragma once

#include "analysis/view_options.h"
#include "views/output_options.h"

#define WHY_LISTED_CALLS 5

/* Zero is the default. */
struct why_options {
	struct view_options view; /* its -t says which calls are slow, and drops none */
	const char *function;     /* or NULL */
	const char *format;
	unsigned top;
	bool no_args, names_directory;
};

struct error *why_print(const struct why_options *args, const char *directory,
			struct output_options output_options);
