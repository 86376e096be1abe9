/* top: the report of the last few seconds, while the program runs. */
#include "views/tui/top/top.h"

#include "cmds/options/view_options.h"
#include "cmds/record.h"
#include "utils/text.h"

struct top_args {
	struct record_args record;
	uint64_t window_ns;
	enum compensation compensation;
};

static struct error *top_run(void *untyped, struct invocation *invocation)
{
	struct top_args *args = untyped;
	const struct top_options options = {
		.title = invocation->word_count ? path_base(invocation->words[0]) : "attached",
		.window_ns = args->window_ns,
		.compensation = args->compensation,
		.filter = &args->record.config.filter,
		.output = invocation->output,
	};
	struct top *top = NULL;

	if (args->record.config.launch.keeps_pid)
		return error_new("top cannot give its process id away: leave out --keep-pid");

	struct error *err = top_open(&options, &top);

	if (err)
		return err;
	args->record.view_takes_counts = true;
	err = record_relay(&args->record, invocation, top_relay(top));
	if (top_has_quit(top))
		invocation->exit_status = invocation->exit_signal = 0;
	else if (!err && invocation->word_count && !invocation->exit_signal)
		top_wait_for_quit(top);
	top_close(top);
	return err;
}

static const struct option_spec top_option_table[] = {
	OPTION("window", 0, "TIME", parse_duration, struct top_args, window_ns,
	       "show the figures of the last TIME (default: 5s)"),
	OPTION_GROUP(NULL, compensation_option_table, struct top_args, compensation),
	OPTION_GROUP("Recording", record_option_table, struct top_args, record),
	{},
};

const struct command top_command = {
	.name = "top",
	.summary = "show the busiest functions while a program runs",
	.operands = "(PROGRAM [ARGUMENT...] | -p PID)",
	.runs_program = true,
	.options = top_option_table,
	.args_size = sizeof(struct top_args),
	.run = top_run,
};
