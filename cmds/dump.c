/* dump: prints a recording's records one by one, or converts it for another tool. */
#include "views/export/dump.h"

#include "cmds/command.h"
#include "cmds/options/view_options.h"
#include "utils/log.h"

static struct error *dump_run(void *options, struct invocation *invocation)
{
	return dump_write(options, invocation_recording(invocation), invocation->output);
}

static struct error *parse_old_spelling(const struct option_spec *option, const char *value,
					void *field)
{
	(void)value;
	log_notice("--%s is the old spelling of --format=%s", option->name, option->name);
	*(const char **)field = option->name;
	return NULL;
}

#define DUMP(name, letter, value_name, parser, field, help)                                        \
	OPTION(name, letter, value_name, parser, struct dump_options, field, help)

static const struct option_spec dump_option_table[] = {
	DUMP("format", 0, "FORMAT", parse_text, format,
	     "normal (default), perfetto, chrome, html, pprof, callgrind, csv, flame-graph, "
	     "graphviz, mermaid or uftrace"),
	DUMP("output", 'o', "PATH", parse_text, path,
	     "write to PATH; without --format, the ending of its name chooses the format"),
	DUMP("sample-time", 0, "TIME", parse_duration, sample_time,
	     "the time that one count stands for in --format=flame-graph (default: 1us or more)"),
	DUMP("diff", 0, "DIR", parse_text, other_directory,
	     "show how the recording in DIR differs, as html or flame-graph"),
	DUMP("no-args", 0, NULL, parse_flag, no_args,
	     "no arguments, return values or command lines"),
	DUMP("no-args", 0, NULL, parse_flag, view.no_commands, NULL),
	DUMP("chrome", 0, NULL, parse_old_spelling, format, NULL),
	DUMP("flame-graph", 0, NULL, parse_old_spelling, format, NULL),
	DUMP("graphviz", 0, NULL, parse_old_spelling, format, NULL),
	DUMP("mermaid", 0, NULL, parse_old_spelling, format, NULL),
	OPTION_GROUP(NULL, compensation_option_table, struct dump_options, view.compensation),
	OPTION_GROUP("Selection", view_option_table, struct dump_options, view),
	{},
};

const struct command dump_command = {
	.name = "dump",
	.summary = "print the raw records, or export them for another tool",
	.options = dump_option_table,
	.args_size = sizeof(struct dump_options),
	.run = dump_run,
};
