#include "views/text/causes/why.h"

#include "analysis/analysis.h"
#include "analysis/statistics.h"
#include "trace/namesakes.h"
#include "utils/suggest.h"
#include "views/fields.h"
#include "views/text/causes/slowness_text.h"
#include "views/text/table.h"

#define LISTED_FUNCTIONS 20

/* What a function's slow calls take beyond its median. */
struct tail {
	uint64_t cost, slow_count;
	struct function_statistics *statistics;
};

static uint64_t permille_of(struct function_statistics *row, unsigned permille)
{
	return MAX(MIN(distribution_permille(&row->details->totals, permille),
		       row->details->total.max),
		   row->details->total.min);
}

static struct tail tail_of(struct function_statistics *row, uint64_t least_ns)
{
	struct distribution *totals = &row->details->totals;
	uint64_t median = permille_of(row, 500), least = least_ns, count;

	/* Of the calls that tie with the 99th percentile, only enough count to make up 1%. */
	if (!least_ns)
		least = distribution_permille(totals, 990) + 1;

	uint64_t sum = distribution_sum_from(totals, least, &count);
	uint64_t wanted = least_ns ? count : MAX((totals->count + 99) / 100, count);

	sum += (wanted - count) * (least - 1);
	return (struct tail){ sum - MIN(wanted * median, sum), wanted, row };
}

static int compare_tails(const void *left, const void *right)
{
	const struct tail *one = left, *other = right;

	return COMPARE(other->cost, one->cost)
		       ?: COMPARE(one->statistics->function, other->statistics->function);
}

static void add_tail(struct table *table, const struct recording *recording,
		     const struct tail *tail)
{
	struct function_statistics *row = tail->statistics;
	const struct function *function = recording_function(recording, row->function);
	auto_free char *source =
		code_site_source(recording, (struct code_site){ row->function, NO_PLACE });
	const struct cell cells[] = {
		{ .number = tail->cost },
		{ .number = tail->slow_count },
		{ .number = row->calls },
		{ .number = permille_of(row, 500) },
		{ .number = permille_of(row, 990) },
		{ .number = row->details->total.max },
	};

	table->mark = function->mark;
	table_add_row(table, cells, function_title(function), source);
}

static void print_tails(struct output *output, bool as_json, const struct analysis *analysis,
			uint64_t least_ns, size_t most)
{
	auto_cleanup(statistics_free) struct statistics statistics;
	auto_vec VEC(struct tail) tails = {};
	struct table table = { output,
			       as_json ? TABLE_JSON : TABLE_TEXT,
			       { { "tail", "Tail cost", CELL_DURATION, 10 },
				 { "slow-calls", "Slow calls", CELL_COUNT, 10 },
				 { "call", "Calls", CELL_COUNT, 10 },
				 { "p50", "p50", CELL_DURATION, 10 },
				 { "p99", "p99", CELL_DURATION, 10 },
				 { "max", "Slowest", CELL_DURATION, 10 } },
			       .column_count = 6,
			       .name_heading = "Function",
			       .json_key = "functions" };

	statistics_collect(analysis->recording, &analysis->walk,
			   &(struct statistics_options){ .wants_distribution = true }, &statistics);
	vec_for_each(row, &statistics) {
		struct tail tail =
			row->spans > 1 && !recording_is_stand_in(analysis->recording, row->function)
				? tail_of(row, least_ns)
				: (struct tail){};

		if (tail.cost)
			vec_push(&tails, tail);
	}
	vec_sort(&tails, compare_tails);
	table_begin(&table);
	for (size_t i = 0; i < MIN(tails.count, most); i++)
		add_tail(&table, analysis->recording, &tails.items[i]);
	table_end(&table);
	if (!as_json)
		text_add(&output->text,
			 "\nThe tail cost is what a function's slow calls take beyond its "
			 "median.\n`calltrail why FUNCTION` says why they are slow.\n");
}

static struct error *find_function(struct catalog *catalog, const char *name, uint32_t *out)
{
	struct suggestions near = { .wanted = name };

	namesakes_merge(catalog, name);
	for (*out = 0; *out < catalog->functions.count; ++*out) {
		const struct function *function = &catalog->functions.items[*out];

		if (!strcmp(function_title(function), name) || !strcmp(function->name, name) ||
		    !strcmp(function->symbol, name))
			return NULL;
	}
	vec_for_each(function, &catalog->functions)
		suggestions_offer(&near, function->name);

	auto_free char *hint = suggestions_finish(&near);

	return error_new("there is no call of '%s'%s", name, hint);
}

static struct error *print_slowness(struct output *output, bool as_json,
				    const struct analysis *analysis, const struct why_options *args)
{
	const struct recording *recording = analysis->recording;
	uint32_t function;
	struct error *err = find_function(&analysis->recording->catalog, args->function, &function);

	if (err)
		return err;

	auto_cleanup(slowness_free) struct slowness slowness;
	const struct slowness_view view = { recording, &slowness, args->view.filter.style.demangle,
					    args->names_directory ? recording->directory : NULL,
					    args->no_args };

	slowness_explain(recording, &analysis->walk, function, args->view.filter.time_ns,
			 args->top ?: WHY_LISTED_CALLS, &slowness);
	if (!slowness.choice.call_count)
		return error_new("no call of '%s' was timed from its start to its end, and matches "
				 "the options",
				 args->function);
	if (as_json) {
		slowness_json(&output->text, &view);
		return NULL;
	}
	slowness_summary_text(&output->text, &view);
	for (size_t i = 0; i < slowness.waits.count; i++)
		slowness_call_text(&output->text, &view, i);
	return NULL;
}

struct error *why_print(const struct why_options *args, const char *directory,
			struct output_options output_options)
{
	static const char *const formats[] = { "normal", "json", NULL };
	struct view_options view = args->view;
	struct analysis analysis;
	struct output output;
	int as_json;
	struct error *err = format_parse(args->format, "why", formats, &as_json);

	if (!err && view.of_samples)
		return error_new("why compares calls, so it cannot go with --samples");
	view.filter.time_ns = 0;
	view.filter.has_time_option = view.shows_source = true;
	err = err ?: analysis_open_tree(&analysis, directory, &view, "why");
	if (err)
		return err;
	err = analysis_need_times(analysis.recording, "why");
	if (err)
		return analysis_close(&analysis, err);
	output_open(&output, output_options, false);
	if (catalog_number(&analysis.recording->catalog, "time_filter_ns"))
		output_notice(&output, "the recording was made with -t, so its fastest calls are "
				       "missing, and those that seem typical may not be");
	if (args->function)
		err = print_slowness(&output, as_json, &analysis, args);
	else
		print_tails(&output, as_json, &analysis, args->view.filter.time_ns,
			    args->top ?: LISTED_FUNCTIONS);
	return analysis_close(&analysis, output_close(&output, err));
}
