/* why: explains a function's slow calls, or lists the functions whose slow calls cost most. */
#include "views/text/causes/why.h"

#include "cmds/command.h"
#include "cmds/options/view_options.h"

static struct error *why_run(void *untyped, struct invocation *invocation)
{
	struct why_options *options = untyped;

	if (invocation->word_count > 1)
		return error_new("why takes one function");
	options->function = invocation->words[0];
	options->names_directory = invocation->directory_given;
	return why_print(options, invocation_recording(invocation), invocation->output);
}

#define WHY(name, letter, value_name, parser, field, help)                                         \
	OPTION(name, letter, value_name, parser, struct why_options, field, help)

static const struct option_spec why_option_table[] = {
	{ "time-filter", 't', "TIME", parse_nothing, 0,
	  "a call is slow if it takes TIME or more (default: the slowest 1%)", NULL },
	WHY("top", 0, "N", parse_count, top,
	    "list N calls (default: 5), or N functions (default: 20)"),
	WHY("format", 0, "FORMAT", parse_text, format, "normal (default) or json"),
	WHY("no-args", 0, NULL, parse_flag, no_args, "no arguments or return values"),
	OPTION_GROUP(NULL, compensation_option_table, struct why_options, view.compensation),
	OPTION_GROUP("Selection", view_option_table, struct why_options, view),
	{},
};

const struct command why_command = {
	.name = "why",
	.summary = "explain why some calls of a function are slow",
	.operands = "[FUNCTION]",
	.options = why_option_table,
	.args_size = sizeof(struct why_options),
	.run = why_run,
};
