/* live: records a program and replays it at once. The recording has no name, so none is left
 * behind. */
#include "cmds/follow.h"
#include "cmds/record/record.h"
#include "cmds/replay.h"
#include "cmds/report.h"

struct live_args {
	struct record_args record;
	struct replay_args replay;
	bool reports, follows;
};

static struct error *show(struct live_args *args, struct invocation *invocation)
{
	struct report_args report = { .view = args->replay.view };

	if (args->reports) {
		printf("#\n# calltrail report\n#\n");
		fflush(stdout);

		struct error *err = report_run(&report, invocation);

		if (err)
			return err;
		printf("\n#\n# calltrail replay\n#\n");
		fflush(stdout);
	}
	return replay_run(&args->replay, invocation);
}

static struct error *live_run(void *untyped, struct invocation *invocation)
{
	struct live_args *args = untyped;
	struct error *err = replay_check(&args->replay);
	auto_close int file = -1;
	bool has_recorded = false;

	if (!err && args->follows && args->reports)
		return error_new("--report needs a finished recording: leave out --follow");
	if (!err && args->follows)
		return follow_run(&args->record, &args->replay, invocation);
	err = err ?: record_program(&args->record, invocation, &file, &has_recorded);
	if (err || !has_recorded)
		return err;

	auto_free char *path = xasprintf("/proc/self/fd/%d", file);
	struct invocation review = *invocation;

	review.directory = path;
	review.directory_given = true;
	review.no_pager |= args->reports;
	args->replay.view.is_review = true;
	return show(args, &review);
}

static const struct option_spec live_options[] = {
	OPTION("report", 0, NULL, parse_flag, struct live_args, reports,
	       "print a report before the calls"),
	OPTION("follow", 0, NULL, parse_flag, struct live_args, follows,
	       "print the calls while the program runs"),
	OPTION_GROUP("Recording", record_option_table, struct live_args, record),
	OPTION_GROUP("Output", replay_option_table, struct live_args, replay),
	{},
};

const struct command live_command = {
	.name = "live",
	.summary = "run a program, then print its calls (the default)",
	.operands = "(PROGRAM [ARGUMENT...] | -p PID)",
	.runs_program = true,
	.options = live_options,
	.args_size = sizeof(struct live_args),
	.run = live_run,
};
