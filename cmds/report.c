/* report: shows where the time went, by function or by thread, or compares two recordings. */
#include "views/text/report/report.h"

#include "cmds/command.h"
#include "cmds/options/view_options.h"
#include "views/fields.h"

static struct error *report_run(void *args, struct invocation *invocation)
{
	return report_print(args, invocation_recording(invocation), invocation->output);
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
