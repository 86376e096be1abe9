#include "views/text/report/report_histogram.h"

#include <inttypes.h>

#define LONGEST_BAR 40

static const struct column columns[] = {
	{ "from", "From", CELL_DURATION, 10 },
	{ "below", "Below", CELL_DURATION, 10 },
	{ "call", "Calls", CELL_COUNT, 10 },
};

static const enum report_field summary_fields[] = { REPORT_TOTAL_MIN, REPORT_P50, REPORT_P90,
						    REPORT_P99, REPORT_TOTAL_MAX };

static void print_summary(struct output *output, const struct report_row *row)
{
	text_add(&output->text, "# ");
	output_label(output, function_safe_title(row->function));
	text_add(&output->text, function_mark(row->function));
	text_printf(&output->text, ": %" PRIu64 " calls\n#", row->statistics->spans);
	for (size_t i = 0; i < ARRAY_SIZE(summary_fields); i++) {
		const char *name = report_columns[summary_fields[i]].name;

		text_printf(&output->text, "%s %s ", i ? "," : "", name + strlen(name) - 3);
		output_duration(output, report_row_value(row, summary_fields[i]));
	}
	text_add_char(&output->text, '\n');
}

static void begin_json(struct bytes *text, const struct report_row *row)
{
	text_add(text, "{\"name\": ");
	text_add_json(text, function_title(row->function));
	json_add_mark(text, row->function->mark);
	text_printf(text, ", \"calls\": %" PRIu64, row->statistics->spans);
	for (size_t i = 0; i < ARRAY_SIZE(summary_fields); i++) {
		text_add(text, ", ");
		column_add_json_key(text, &report_columns[summary_fields[i]], "");
		text_add_decimal(text, report_row_value(row, summary_fields[i]), 0);
	}
	text_add(text, ", \"buckets\": [");
}

static void add_json_bucket(struct bytes *text, const struct cell *cells, bool is_first)
{
	text_add(text, is_first ? "\n  {" : ",\n  {");
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		column_add_json_key(text, &columns[i], "");
		text_add_decimal(text, cells[i].number, 0);
		text_add(text, i + 1 < ARRAY_SIZE(columns) ? ", " : "}");
	}
}

void report_histogram_print(struct output *output, enum table_format format,
			    const struct report_row *row)
{
	struct table table = { output,
			       format,
			       { columns[0], columns[1], columns[2] },
			       ARRAY_SIZE(columns),
			       .name_heading = "Distribution" };
	uint64_t counts[DISTRIBUTION_OCTAVES], most = 1,
					       left = row->statistics->details->totals.count;

	distribution_count_octaves(&row->statistics->details->totals, counts);
	for (size_t octave = 0; octave < DISTRIBUTION_OCTAVES; octave++)
		most = MAX(most, counts[octave]);
	if (format == TABLE_TEXT || format == TABLE_HTML)
		print_summary(output, row);
	if (format == TABLE_JSON)
		begin_json(&output->text, row);
	else
		table_begin(&table);
	for (size_t octave = 0; left && octave < DISTRIBUTION_OCTAVES - 1; octave++) {
		bool is_first = left == row->statistics->details->totals.count;
		const struct cell cells[] = { { .number = (1ULL << octave) / 2 },
					      { .number = 1ULL << octave },
					      { .number = counts[octave] } };
		char bar[LONGEST_BAR + 1] = {};

		if (is_first && !counts[octave])
			continue;
		memset(bar, '#', (counts[octave] * LONGEST_BAR + most - 1) / most);
		if (format == TABLE_JSON)
			add_json_bucket(&output->text, cells, is_first);
		else
			table_add_row(&table, cells, bar, NULL);
		left -= counts[octave];
	}
	table_end(&table);
}
