/* replay_options: what the user chose for replay. Zero is the default. */
#pragma once

#include "analysis/view_options.h"

struct replay_options {
	struct view_options view;
	const char *fields, *format;
	unsigned column_offset;
	bool no_args, no_comment, no_merge, no_callsite;
	bool is_flat, has_columns, has_task_newline;
};
