/* replay: prints a recording's calls in time order, nested as the source reads. */
#include "cmds/replay.h"

static struct error *replay_run(void *args, struct invocation *invocation)
{
	return replay_print(args, invocation_recording(invocation), invocation->output);
}

#define REPLAY(name, letter, value_name, parser, field, help)                                      \
	OPTION(name, letter, value_name, parser, struct replay_options, field, help)

const struct option_spec replay_option_table[] = {
	REPLAY("output-fields", 'f', "LIST", parse_text, fields,
	       "duration tid addr time delta elapsed task module; +LIST adds; none; all"),
	REPLAY("format", 0, "FORMAT", parse_text, format, "normal (default) or html"),
	REPLAY("no-args", 0, NULL, parse_flag, no_args,
	       "no arguments, return values or command lines"),
	REPLAY("no-args", 0, NULL, parse_flag, view.no_commands, NULL),
	REPLAY("no-comment", 0, NULL, parse_flag, no_comment, "no name after a closing brace"),
	REPLAY("no-merge", 0, NULL, parse_flag, no_merge, "two lines for every call"),
	REPLAY("no-callsite", 0, NULL, parse_flag, no_callsite, "no call sites"),
	REPLAY("flat", 0, NULL, parse_flag, is_flat, "a numbered list without nesting"),
	REPLAY("column-view", 0, NULL, parse_flag, has_columns, "a column for each thread"),
	REPLAY("column-offset", 0, "N", parse_count, column_offset,
	       "the width of each thread's column, in levels of indentation (default: 8)"),
	REPLAY("task-newline", 0, NULL, parse_flag, has_task_newline,
	       "an empty line when the thread changes"),
	OPTION_GROUP("Selection", view_option_table, struct replay_options, view),
	{},
};

const struct command replay_command = {
	.name = "replay",
	.summary = "print the recorded calls, nested and in time order",
	.options = replay_option_table,
	.args_size = sizeof(struct replay_options),
	.run = replay_run,
};
