/*
 * command: describes a command to main(), and holds the options that all commands share.
 *
 * A command's file has its table of options and a function that calls the layers below. It returns
 * any error for main() to print.
 */
#pragma once

#include "cmds/options/options.h"
#include "utils/version.h"
#include "views/output_options.h"

/* The options that every command has, and the words that follow the options. */
struct invocation {
	const char *directory; /* -d, or the default */
	bool directory_given;
	struct output_options output;
	char **words; /* ends with NULL */
	size_t word_count;
	const char *command_line; /* the whole of it, joined by spaces */

	/*
	 * Set by the command: how the tool ends. After an error, 0 becomes 1. If `exit_signal` is
	 * set, the tool ends by that signal instead, without a core dump of its own.
	 */
	int exit_status;
	int exit_signal;
};

/* The recording to read: -d or the default; or ".", if the default is absent and "." is one. */
const char *invocation_recording(const struct invocation *invocation);

struct command {
	const char *name;
	const char *summary;
	const char *operands; /* for the usage line, such as "[FUNCTION]"; NULL if it takes none */
	bool runs_program;    /* its options end at the first other word */
	const struct option_spec *options;
	size_t args_size;
	struct error *(*run)(void *args, struct invocation *invocation);
};

extern const struct command record_command;
extern const struct command live_command;
extern const struct command replay_command;
extern const struct command report_command;
extern const struct command graph_command;
extern const struct command why_command;
extern const struct command info_command;
extern const struct command tui_command;
extern const struct command top_command;
extern const struct command slower_command;
extern const struct command snapshot_command;
extern const struct command dump_command;
extern const struct command script_command;
extern const struct command patches_command;
extern const struct command symbolize_command;
extern const struct command recv_command;
extern const struct command doctor_command;
