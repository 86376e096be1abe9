/* replay: the command, for live to run too. */
#pragma once

#include "cmds/command.h"
#include "cmds/options/view_options.h"

struct replay_args {
	struct view_options view;
	const char *fields, *format;
	unsigned column_offset;
	bool no_args, no_comment, no_merge, no_callsite;
	bool is_flat, has_columns, has_task_newline;
};

/* Fills a struct replay_args. */
extern const struct option_spec replay_option_table[];

struct replay_columns;

/* It also finds a mistake in the options before there is a recording. */
struct error *replay_layout(const struct replay_args *args, bool *is_html,
			    struct replay_columns *columns);

struct error *replay_run(void *args, struct invocation *invocation);
