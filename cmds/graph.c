/* graph: prints the calls merged by their path, for a program or below one function. */
#include "views/text/graph/graph.h"

#include "cmds/command.h"
#include "cmds/options/view_options.h"

static struct error *graph_run(void *untyped, struct invocation *invocation)
{
	struct graph_options *options = untyped;

	if (invocation->word_count > (options->by_task ? 0 : 1))
		return error_new(options->by_task ? "--task takes no function"
						  : "graph takes one function");
	if (options->by_task && options->other_directory)
		return error_new("--task and --diff exclude each other");
	if (!options->by_task)
		view_options_suit_recording(&options->view, invocation_recording(invocation));
	options->function = invocation->words[0];
	return graph_print(options, invocation_recording(invocation), invocation->output);
}

#define GRAPH(name, letter, value_name, parser, field, help)                                       \
	OPTION(name, letter, value_name, parser, struct graph_options, field, help)

static const struct option_spec graph_option_table[] = {
	GRAPH("output-fields", 'f', "LIST", parse_text, fields,
	      "total self (each also with -avg -min -max) addr; +LIST adds; none; all"),
	GRAPH("format", 0, "FORMAT", parse_text, format, "normal (default), html or json"),
	GRAPH("task", 0, NULL, parse_flag, by_task,
	      "show the tree of processes and threads; its fields are total self tid process"),
	GRAPH("no-args", 0, NULL, parse_flag, view.no_commands, "no command lines"),
	GRAPH("diff", 0, "DIR", parse_text, other_directory,
	      "show along which paths the recording in DIR differs; the fields are total and self"),
	OPTION_GROUP(NULL, compensation_option_table, struct graph_options, view.compensation),
	OPTION_GROUP("Selection", view_option_table, struct graph_options, view),
	{},
};

const struct command graph_command = {
	.name = "graph",
	.summary = "show the calls as one tree, merged by their path",
	.operands = "[FUNCTION]",
	.options = graph_option_table,
	.args_size = sizeof(struct graph_options),
	.run = graph_run,
};
