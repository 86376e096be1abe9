/* dump: chooses one of the formats of views/export/export.h, and writes a recording in it. */
#pragma once

#include "analysis/view_options.h"
#include "views/output_options.h"

/* Zero prints the raw records. */
struct dump_options {
	struct view_options view;
	const char *format, *path;
	const char *other_directory; /* --diff */
	uint64_t sample_time;
	bool no_args;
};

struct error *dump_write(const struct dump_options *args, const char *directory,
			 struct output_options output);
