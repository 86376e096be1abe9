#include "views/text/report/report.h"

#include "analysis/analysis.h"
#include "analysis/coverage.h"
#include "trace/namesakes.h"
#include "utils/log.h"
#include "utils/suggest.h"
#include "views/text/causes/report_causes.h"
#include "views/text/cost_notice.h"
#include "views/text/report/report_diff.h"
#include "views/text/report/report_groups.h"
#include "views/text/report/report_growth.h"
#include "views/text/report/report_hint.h"
#include "views/text/report/report_histogram.h"
#include "views/text/report/report_samples.h"
#include "views/text/report/report_tasks.h"

/* In the order of enum table_format. */
static const char *const formats[] = { "normal", "html", "csv", "json", NULL };

struct report {
	const struct report_options *args;
	struct report_layout layout;
	enum table_format format;
	struct output output;
};

/* One recording's numbers. */
struct summary {
	struct analysis analysis;
	struct statistics statistics;
	struct report_rows rows;
};

/* For a recording without times: sorts by the number of calls in place of any time. */
static struct error *do_without_times(struct report *report, const struct recording *recording)
{
	const struct report_options *args = report->args;

	report->output.hides_times = true;
	vec_for_each(key, &report->layout.keys) {
		if (*key != REPORT_NAME && column_shows_time(&report_columns[*key]))
			*key = REPORT_CALLS;
	}
	for (size_t field = 0; args->other_directory && field < REPORT_FIELD_COUNT; field++) {
		if (column_shows_time(&report_columns[field]))
			report->layout.fields &= ~FIELD_BIT(field);
	}
	return args->histogram ? analysis_need_times(recording, "--histogram") : NULL;
}

static struct error *summary_make(struct summary *summary, struct report *report,
				  const char *directory)
{
	struct statistics_options options = report_layout_needs(&report->layout);
	struct error *err = analysis_open(&summary->analysis, directory, &report->args->view);

	if (err)
		return err;

	const struct recording *recording = summary->analysis.recording;

	if (recording->has_no_times && (err = do_without_times(report, recording)))
		return analysis_close(&summary->analysis, err);
	if (report->args->histogram)
		namesakes_merge(&summary->analysis.recording->catalog, report->args->histogram);
	options.wants_distribution |= report->args->histogram != NULL;
	options.wants_sums_only &= !report->args->histogram;
	statistics_collect(recording, &summary->analysis.walk, &options, &summary->statistics);
	report_rows_make(recording, &summary->statistics, &summary->rows);
	cost_notice(&summary->analysis, &report->output);
	return NULL;
}

static struct error *summary_close(struct summary *summary, struct error *err)
{
	vec_free(&summary->rows);
	statistics_free(&summary->statistics);
	return analysis_close(&summary->analysis, err);
}

static void add_columns(struct table *table, uint32_t fields, const struct report_rows *rows)
{
	auto_vec struct bytes scratch = {};

	for (enum report_field field = 0; field < REPORT_FIELD_COUNT; field++) {
		struct column column = report_columns[field];

		if (!(fields & FIELD_BIT(field)))
			continue;
		for (size_t i = 0; column.kind == CELL_CENTERED && i < rows->count; i++)
			column.width =
				MAX(column.width,
				    strlen(report_row_cell(&rows->items[i], field, &scratch).text));
		table->columns[table->column_count++] = column;
	}
}

static bool add_row(struct table *table, const struct report *report, const struct report_row *row)
{
	const struct function *function = row->function;
	struct bytes texts[REPORT_FIELD_COUNT] = {};
	struct cell cells[REPORT_FIELD_COUNT], *cell = cells;
	auto_free char *source = NULL;

	if (report->args->view.shows_source && function_source(function)->path)
		source = xasprintf("%s:%u", function_source(function)->short_path,
				   function_source(function)->line);
	for (enum report_field field = 0; field < REPORT_FIELD_COUNT; field++) {
		if (report->layout.fields & FIELD_BIT(field))
			*cell++ = report_row_cell(row, field, &texts[field]);
	}

	table->mark = function->mark;

	bool goes_on = table_add_row(table, cells, function_title(function), source);

	for (enum report_field field = REPORT_CPU_COUNT; field < REPORT_FIELD_COUNT; field++)
		vec_free(&texts[field]);
	return goes_on;
}

static void print_functions(struct report *report, struct summary *summary)
{
	struct table table = {
		&report->output,
		report->format,
		.name_heading = report->args->view.shows_source ? "Function [Source]" : "Function",
		.json_key = "functions",
	};

	if (!report->output.hides_times)
		report_hint(&report->output, summary->analysis.recording, &summary->rows);
	report_rows_sort(&summary->rows, &report->layout.keys);
	add_columns(&table, report->layout.fields, &summary->rows);
	table_begin(&table);
	vec_for_each(row, &summary->rows) {
		if (!add_row(&table, report, row))
			break;
	}
	table_end(&table);
}

static struct error *print_histogram(struct report *report, const struct summary *summary)
{
	const char *name = report->args->histogram;
	struct suggestions near = { .wanted = name };

	vec_for_each(row, &summary->rows) {
		if (strcmp(function_title(row->function), name) == 0 ||
		    strcmp(row->function->symbol, name) == 0) {
			if (!row->statistics->spans)
				return error_new("--histogram: the calls of '%s' were counted, and "
						 "none was timed",
						 name);
			report_histogram_print(&report->output, report->format, row);
			return NULL;
		}
	}
	vec_for_each(row, &summary->rows)
		suggestions_offer(&near, row->function->name);

	auto_free char *hint = suggestions_finish(&near);

	return error_new("--histogram: there is no call of '%s'%s", name, hint);
}

static struct error *print_diff(struct report *report, const struct summary *base)
{
	struct summary other = {};
	struct error *err = summary_make(&other, report, report->args->other_directory);

	if (err)
		return err;

	struct diff_policy policy = report->args->diff;
	const struct growth_limit *limit = &report->args->limit;
	auto_vec struct growths growths = {};

	output_take_notice(&report->output, pairing_rename_stripped(base->analysis.recording,
								    other.analysis.recording));
	if (limit->is_given)
		growths_find((const struct analysis *[]){ &base->analysis, &other.analysis }, limit,
			     &growths);

	if (policy.sort_column == DIFF_OTHER &&
	    base->analysis.recording->conventions.report.sorts_diff_by_base &&
	    other.analysis.recording->conventions.report.sorts_diff_by_base) {
		output_notice(&report->output, "as in uftrace, --sort-column 1 orders its data by "
					       "the base; swap -d and --diff for the other order");
		policy.sort_column = DIFF_BASE;
	}
	report_diff_print(&report->output, report->format, &report->layout, &policy,
			  (struct report_side[]){ { base->analysis.recording, base->rows },
						  { other.analysis.recording, other.rows } },
			  limit->is_given ? &growths : NULL);
	output_flush(&report->output);
	return summary_close(&other,
			     limit->is_given ? report_growth_verdict(&growths, limit) : NULL);
}

static struct error *report_on_functions(struct report *report, const char *directory)
{
	struct summary summary = {};
	struct error *err = summary_make(&summary, report, directory);

	if (err)
		return err;
	if (!report->args->histogram && !report->args->other_directory)
		output_take_notice(&report->output,
				   coverage_of_statistics(&summary.analysis, &summary.statistics));
	if (report->args->histogram)
		err = print_histogram(report, &summary);
	else if (report->args->other_directory)
		err = print_diff(report, &summary);
	else if (report->args->view.of_samples)
		report_samples_print(&report->output, report->format, &report->layout,
				     summary.analysis.recording, &summary.rows);
	else
		print_functions(report, &summary);
	return summary_close(&summary, err);
}

static struct error *report_on_tasks(struct report *report, const char *directory)
{
	struct view_options view = report->args->view;
	struct analysis analysis;

	view.lists_every_process = true;

	struct error *err = analysis_open(&analysis, directory, &view);

	if (err)
		return err;
	analysis.may_show_none =
		!analysis.recording->record_count && analysis.recording->catalog.processes.count;
	report_tasks_print(&report->output, report->format, &report->layout, analysis.recording,
			   &analysis.walk);
	cost_notice(&analysis, &report->output);
	return analysis_close(&analysis, NULL);
}

static struct error *report_on_groups(struct report *report, const char *directory)
{
	struct analysis analysis;
	struct error *err = analysis_open(&analysis, directory, &report->args->view);

	if (err)
		return err;
	if (analysis.recording->has_no_times)
		err = do_without_times(report, analysis.recording);
	report_groups_print(&report->output, report->format, &report->layout, &analysis,
			    report->args->grouping);
	return analysis_close(&analysis, err);
}

static struct error *read_layout(struct report *report)
{
	const struct report_options *args = report->args;
	enum report_average average = args->averages_self ? AVERAGE_SELF : AVERAGE_NONE;
	int format;
	struct error *err = format_parse(args->format, "report", formats, &format);

	if (err)
		return err;
	report->format = (enum table_format)format;
	if (args->averages_total && args->averages_self)
		return error_new("--avg-total and --avg-self exclude each other");
	if (args->by_task + !!args->other_directory + !!args->histogram > 1)
		return error_new("--task, --diff and --histogram exclude each other");
	if (args->grouping && (args->by_task || args->other_directory || args->histogram ||
			       args->averages_total || args->averages_self))
		return error_new("--by goes with none of --task, --diff, --histogram and --avg-*");
	if (args->view.of_samples &&
	    (args->by_task || args->histogram || args->view.compensation == COMPENSATE_ALWAYS ||
	     args->averages_total || args->averages_self))
		return error_new("--samples goes with none of --task, --histogram, --compensate "
				 "and --avg-*");
	if (args->grouping || (args->view.of_samples && !args->other_directory))
		return report_samples_parse(args->fields, args->sort, args->view.of_samples,
					    &report->layout);
	if (args->by_task)
		return report_tasks_parse(args->fields, args->sort, &report->layout);
	return report_layout_parse(args->fields, args->sort,
				   args->averages_total ? AVERAGE_TOTAL : average,
				   args->other_directory, &report->layout);
}

struct error *report_check(const struct report_options *args)
{
	struct report report = { .args = args };
	struct error *err = read_layout(&report);

	vec_free(&report.layout.keys);
	return err;
}

struct error *report_print(const struct report_options *args, const char *directory,
			   struct output_options output)
{
	struct report report = { .args = args };
	struct error *err = read_layout(&report);

	if (!err) {
		if (args->fields && (args->averages_total || args->averages_self))
			log_notice("-f chooses the fields, in place of --avg-total or --avg-self");
		output_open(&report.output, output, report.format == TABLE_HTML);
		if (report_is_of_causes(args))
			err = report_causes_print(&report.output, report.format, args, directory);
		else
			err = args->by_task    ? report_on_tasks(&report, directory)
			      : args->grouping ? report_on_groups(&report, directory)
					       : report_on_functions(&report, directory);
		err = output_close(&report.output, err);
	}
	vec_free(&report.layout.keys);
	return err;
}
