/* tui: browses a recording in the terminal. */
#include "views/tui/tui.h"

#include "cmds/options/command_line.h"
#include "cmds/options/view_options.h"

static struct error *parse_prompt(const char *text, struct words *words, struct view_options *view)
{
	return words_split(text, words)
		       ?: command_line_read_options(words, view_option_table, view);
}

static struct error *tui_run(void *untyped, struct invocation *invocation)
{
	struct tui_options *options = untyped;

	view_options_suit_recording(&options->view, invocation_recording(invocation));
	options->parse_prompt = parse_prompt;
	return tui_browse(options, invocation_recording(invocation), invocation->output,
			  &invocation->exit_signal);
}

#define TUI(name, letter, value_name, parser, field, help)                                         \
	OPTION(name, letter, value_name, parser, struct tui_options, field, help)

static const struct option_spec tui_option_table[] = {
	TUI("report", 0, NULL, parse_flag, starts_in_report, "start in the report"),
	TUI("output-fields", 'f', "FIELDS", parse_text, fields,
	    "choose the columns as `graph -f` does, or with --report as `report -f` does"),
	TUI("sort", 's', "KEYS", parse_text, sort,
	    "sort the report by these fields, as `report -s` does"),
	TUI("no-args", 0, NULL, parse_flag, view.no_commands, "no command lines"),
	OPTION_GROUP(NULL, compensation_option_table, struct tui_options, view.compensation),
	OPTION_GROUP("Selection", view_option_table, struct tui_options, view),
	{},
};

const struct command tui_command = {
	.name = "tui",
	.summary = "browse a recording in the terminal",
	.options = tui_option_table,
	.args_size = sizeof(struct tui_options),
	.run = tui_run,
};
