/*
 * live: records a program and replays it, or prints a report of its counts or samples. The
 * recording has no name, and so is not kept.
 */
#include "cmds/follow.h"
#include "cmds/record.h"
#include "cmds/replay.h"
#include "trace/counts.h"
#include "trace/recording.h"
#include "trace/sample.h"
#include "utils/log.h"
#include "views/text/report/report.h"

struct live_args {
	struct record_args record;
	struct replay_options replay;
	struct report_options report;
	bool reports, follows;
};

static bool has_report_options(const struct live_args *args)
{
	return args->report.sort || args->report.averages_total || args->report.averages_self ||
	       args->replay.view.compensation;
}

static void tell_ignored_options(const struct live_args *args)
{
	if (!args->reports && has_report_options(args))
		log_notice("-s, --avg-total, --avg-self and --compensate are ignored without "
			   "--report");
}

static struct error *show(struct live_args *args, const char *path, struct output_options output)
{
	args->report.view = args->replay.view;
	args->report.view.of_samples |= recording_has_fact(path, ONLY_SAMPLES_FACT);
	if (recording_has_fact(path, ONLY_SAMPLES_FACT) ||
	    recording_has_fact(path, ONLY_COUNTS_FACT)) {
		args->report.format = args->replay.format;
		return report_print(&args->report, path, output);
	}
	tell_ignored_options(args);
	output.no_pager |= args->reports;
	if (args->reports) {
		printf("#\n# calltrail report\n#\n");
		fflush(stdout);

		struct error *err = report_print(&args->report, path, output);

		if (err)
			return err;
		printf("\n#\n# calltrail replay\n#\n");
		fflush(stdout);
	}
	return replay_print(&args->replay, path, output);
}

/* Finds mistakes before the program runs, since its recording is not kept for a second try. */
static struct error *check(const struct live_args *args)
{
	struct replay_columns columns;
	bool is_html;
	struct error *err = replay_layout(&args->replay, &is_html, &columns);

	if (err)
		return err;
	if (args->reports && args->follows)
		return error_new("--report needs a finished recording: leave out --follow");
	if (args->reports && is_html)
		return error_new("--report and --format=html exclude each other: record, and give "
				 "--format=html to report and to replay");
	return report_check(&args->report);
}

static struct error *live_run(void *untyped, struct invocation *invocation)
{
	struct live_args *args = untyped;
	struct error *err = check(args);
	auto_close int file = -1;
	bool has_recorded = false;

	if (!err && args->follows) {
		tell_ignored_options(args);
		return follow_run(&args->record, &args->replay, invocation);
	}
	err = err ?: record_program(&args->record, invocation, &file, &has_recorded);
	if (err || !has_recorded)
		return err;

	auto_free char *path = xasprintf("/proc/self/fd/%d", file);

	args->replay.view.is_review = true;
	args->replay.view.no_events = false; /* the recording has only those that were asked for */
	return show(args, path, invocation->output);
}

static const struct option_spec live_options[] = {
	OPTION("report", 0, NULL, parse_flag, struct live_args, reports,
	       "print a report before the calls"),
	OPTION("sort", 's', "KEYS", parse_text, struct live_args, report.sort,
	       "sort the report by these fields, as `report -s` does"),
	OPTION("avg-total", 0, NULL, parse_flag, struct live_args, report.averages_total,
	       "in the report, show the average, shortest and longest total time of a call"),
	OPTION("avg-self", 0, NULL, parse_flag, struct live_args, report.averages_self,
	       "in the report, show the average, shortest and longest self time of a call"),
	OPTION_GROUP(NULL, compensation_option_table, struct live_args, replay.view.compensation),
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
