#include "views/text/report/report_groups.h"

#include "analysis/coverage.h"
#include "views/text/cost_notice.h"
#include "views/text/report/report_samples.h"

static const struct {
	const char *heading, *json_key;
} tables[GROUPING_COUNT] = {
	[BY_LINE] = { "Line [Function]", "lines" },
	[BY_MODULE] = { "Module", "modules" },
	[BY_THREAD] = { "Thread", "threads" },
};

static int compare_by(const struct group *one, const struct group *other, enum report_field key)
{
	if (key == REPORT_NAME)
		return strcmp(one->name, other->name);
	if (key == REPORT_CALLS)
		return COMPARE(other->calls, one->calls);
	return key == REPORT_SELF ? COMPARE(other->self, one->self)
				  : COMPARE(other->total, one->total);
}

static int compare_groups(const void *one, const void *other, void *context)
{
	const struct sort_keys *keys = context;

	vec_for_each(key, keys) {
		int order = compare_by(one, other, *key);

		if (order)
			return order;
	}
	return compare_by(one, other, REPORT_NAME);
}

static struct cell time_cell(const struct group *group, uint64_t time, uint64_t removed)
{
	return (struct cell){ time, .is_uncertain = call_cost_hides(time, removed),
			      .is_blank = !group->is_timed };
}

static void print_rows(struct table *table, const struct share_columns *columns,
		       const struct recording *recording, const struct groups *groups,
		       enum grouping grouping)
{
	share_columns_add(columns, table);
	if (grouping == BY_THREAD)
		table->columns[table->column_count++] =
			(struct column){ "tid", "TID", CELL_COUNT, 8 };
	table_begin(table);
	vec_for_each(group, groups) {
		const char *function =
			function_title(recording_function(recording, group->function));
		struct cell cells[TABLE_MOST_COLUMNS];
		struct cell *next = share_columns_fill(
			columns, time_cell(group, group->self, group->self_removed),
			time_cell(group, group->total, group->total_removed), group->calls, cells);

		*next = (struct cell){ .number = group->tid };
		if (!table_add_row(table, cells, group->name,
				   grouping == BY_LINE ? function : NULL))
			break;
	}
	table_end(table);
}

void report_groups_print(struct output *output, enum table_format format,
			 const struct report_layout *layout, const struct analysis *analysis,
			 enum grouping grouping)
{
	const struct recording *recording = analysis->recording;
	auto_cleanup(groups_free) struct groups groups = {};
	struct table table = { output, format, .name_heading = tables[grouping].heading,
			       .json_key = tables[grouping].json_key, .source_key = "function" };

	groups_collect(recording, &analysis->walk, grouping, &groups);
	if (grouping == BY_LINE)
		output_take_notice(output, coverage_of_lines(recording, &groups));
	cost_notice(analysis, output);
	if (groups.count)
		qsort_r(groups.items, groups.count, sizeof(*groups.items), compare_groups,
			(void *)&layout->keys);
	print_rows(&table,
		   &(struct share_columns){
			   layout, groups.whole,
			   analysis->walk.of_samples ? report_samples_period(recording) : 0 },
		   recording, &groups, grouping);
}
