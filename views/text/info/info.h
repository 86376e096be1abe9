/* info: prints the facts of a recording or of this machine, or lists threads or symbols. */
#pragma once

#include "analysis/view_options.h"
#include "views/output_options.h"

/* Zero is the default. */
struct info_options {
	struct view_options view;
	const char *format;
	bool lists_tasks, lists_symbols, describes_system;
};

struct error *info_print(const struct info_options *args, const char *directory,
			 struct output_options output_options);
