/* info: prints the facts of a recording and what it lacks, its threads or its symbols. */
#include "views/text/info/info.h"

#include "cmds/command.h"
#include "cmds/options/view_options.h"

static struct error *info_run(void *options, struct invocation *invocation)
{
	return info_print(options, invocation_recording(invocation), invocation->output);
}

#define INFO(name, value_name, parser, field, help)                                                \
	OPTION(name, 0, value_name, parser, struct info_options, field, help)

static const struct option_spec info_option_table[] = {
	INFO("task", NULL, parse_flag, lists_tasks, "list the threads"),
	INFO("symbols", NULL, parse_flag, lists_symbols, "list the executable's symbols"),
	INFO("system", NULL, parse_flag, describes_system,
	     "describe this machine, and not a recording"),
	INFO("format", "FORMAT", parse_text, format, "normal (default) or json"),
	INFO("no-args", NULL, parse_flag, view.no_commands, "no command lines"),
	INFO("with-syms", "DIR", parse_text, view.symbol_directory,
	     "take names from the files in DIR"),
	OPTION_GROUP(NULL, pattern_option_table, struct info_options, view.filter.style),
	{},
};

const struct command info_command = {
	.name = "info",
	.summary = "show the facts of a recording, and what it lacks",
	.options = info_option_table,
	.args_size = sizeof(struct info_options),
	.run = info_run,
};
