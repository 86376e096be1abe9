/* report: shows where the time went, by function or by thread, or compares two recordings. */
#include "views/text/report/report.h"

#include "cmds/command.h"
#include "cmds/options/report_parsers.h"
#include "cmds/options/view_options.h"
#include "views/fields.h"
#include "views/text/report/report_growth.h"

static struct error *report_run(void *args, struct invocation *invocation)
{
	struct report_options *options = args;
	const struct growth_limit *limit = &options->limit;

	if (limit->is_given && !options->other_directory)
		return error_new("--fail-above needs --diff, which names the later recording");
	if (!limit->is_given && (limit->floor_ns || limit->floor_calls))
		return error_new("--noise-floor needs --fail-above");
	options->view.of_samples |= options->grouping == BY_LINE;
	if (!options->by_task)
		view_options_suit_recording(&options->view, invocation_recording(invocation));

	struct error *err =
		report_print(args, invocation_recording(invocation), invocation->output);

	if (err && err->code == ERROR_GROWTH)
		invocation->exit_status = STATUS_GROWTH;
	return err;
}

static struct error *parse_policy(const struct option_spec *option, const char *value, void *field)
{
	static const char *const words[] = { "abs",        "no-abs",  "compact", "full",
					     "no-percent", "percent", NULL };
	struct diff_policy *policy = field;
	bool *const switches[] = { &policy->is_signed, &policy->is_full, &policy->in_percent };
	auto_vec struct sort_keys chosen = {};
	struct error *err = names_parse(value, "policy", words, &chosen);

	(void)option;
	vec_for_each(word, &chosen)
		*switches[*word / 2] = *word % 2;
	return err;
}

static struct error *parse_sort_column(const struct option_spec *option, const char *value,
				       void *field)
{
	static const char *const numbers[] = { "0", "1", "2", NULL };
	static const enum diff_column columns[] = { DIFF_BASE, DIFF_OTHER, DIFF_DIFFERENCE };
	int number = 0;
	struct error *err = choice_find(value, numbers, &number);

	(void)option;
	*(enum diff_column *)field = columns[number];
	return err;
}

#define REPORT(name, letter, value_name, parser, field, help)                                      \
	OPTION(name, letter, value_name, parser, struct report_options, field, help)

static const struct option_spec report_option_table[] = {
	REPORT("output-fields", 'f', "LIST", parse_text, fields,
	       "total self (each also with -avg -min -max -stdv -min-ts -max-ts) call size p50 p90 "
	       "p99 p99.9 on-cpu off-cpu cpu-count cpu-mask cpu-list; +LIST adds; none; all"),
	REPORT("sort", 's', "KEYS", parse_text, sort, "sort by these fields, or by name with func"),
	REPORT("format", 0, "FORMAT", parse_text, format, "normal (default), html, csv or json"),
	REPORT("avg-total", 0, NULL, parse_flag, averages_total,
	       "show the average, shortest and longest total time of a call"),
	REPORT("avg-self", 0, NULL, parse_flag, averages_self,
	       "show the average, shortest and longest self time of a call"),
	REPORT("task", 0, NULL, parse_flag, by_task,
	       "print a row for each thread; its fields are total self tid func"),
	REPORT("by", 0, "WHAT", parse_grouping, grouping,
	       "print a row for each function (default), module or thread, or for each source "
	       "line that was sampled: function, module, thread or line"),
	REPORT("locks", 0, NULL, parse_flag, of_locks,
	       "for each lock of record --locks, show who held it and who waited"),
	REPORT("wakeups", 0, NULL, parse_flag, of_wakeups,
	       "show who ended each function's waits, from record --locks or --wakeups"),
	REPORT("crash", 0, NULL, parse_flag, of_crashes, "show where each process crashed"),
	REPORT("no-args", 0, NULL, parse_flag, view.no_commands, "no command lines"),
	REPORT("histogram", 0, "FUNC", parse_text, histogram,
	       "show a histogram of how long the calls of FUNC took"),
	OPTION_GROUP(NULL, compensation_option_table, struct report_options, view.compensation),
	REPORT("diff", 0, "DIR", parse_text, other_directory, "compare with another recording"),
	REPORT("fail-above", 0, "PCT", parse_growth_limit, limit,
	       "end with status 3 if a function's calls or time are more than PCT percent higher "
	       "in the recording of --diff"),
	REPORT("noise-floor", 0, "AMOUNT", parse_noise_floor, limit,
	       "with --fail-above, ignore less growth than this time, such as 5ms, or this number "
	       "of calls; give it twice for both"),
	REPORT("diff-policy", 0, "LIST", parse_policy, diff,
	       "the style of --diff: abs or no-abs, compact or full, no-percent or percent"),
	REPORT("sort-column", 0, "N", parse_sort_column, diff.sort_column,
	       "with --diff, sort by this recording (0), the other (1) or the difference (2)"),
	OPTION_GROUP("Selection", view_option_table, struct report_options, view),
	{},
};

const struct command report_command = {
	.name = "report",
	.summary = "show where the time went, by function or by thread",
	.options = report_option_table,
	.args_size = sizeof(struct report_options),
	.run = report_run,
};
