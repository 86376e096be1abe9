#include "views/text/report/report_samples.h"

#include "analysis/groups.h"
#include "trace/sample.h"

enum sample_field {
	SAMPLE_SELF_SHARE,
	SAMPLE_SELF,
	SAMPLE_COUNT,
	SAMPLE_TOTAL_SHARE,
	SAMPLE_TOTAL,
	SAMPLE_FIELD_COUNT,
	SAMPLE_NAME = SAMPLE_FIELD_COUNT, /* a sort key only */
};

static struct column column_of(enum sample_field field, bool of_samples)
{
	static const struct column columns[SAMPLE_FIELD_COUNT] = {
		{ "self-share", "Self", CELL_PERCENT, 8 },
		{ "self", "Self time", CELL_DURATION, 10 },
		{ "samples", "Samples", CELL_COUNT, 10 },
		{ "total-share", "Total", CELL_PERCENT, 8 },
		{ "total", "Total time", CELL_DURATION, 10 },
	};

	return field == SAMPLE_COUNT && !of_samples ? report_columns[REPORT_CALLS] : columns[field];
}

struct error *report_samples_parse(const char *fields, const char *sort, bool of_samples,
				   struct report_layout *out)
{
	const enum report_field keys[] = {
		REPORT_SELF,  REPORT_SELF,  of_samples ? REPORT_SELF : REPORT_CALLS,
		REPORT_TOTAL, REPORT_TOTAL, REPORT_NAME
	};
	const char *names[SAMPLE_NAME + 2] = {};
	const uint32_t all = FIELD_BIT(SAMPLE_FIELD_COUNT) - 1;

	*out = (struct report_layout){};
	for (enum sample_field field = 0; field < SAMPLE_FIELD_COUNT; field++)
		names[field] = column_of(field, of_samples).name;

	struct error *err =
		fields_parse(fields, &(struct field_names){ names, all, all }, &out->fields);

	names[SAMPLE_NAME] = "func";
	err = err ?: sort_keys_parse(sort ?: "self,total", names, &out->keys);
	vec_for_each(key, &out->keys)
		*key = keys[*key];
	return err;
}

uint64_t report_samples_period(const struct recording *recording)
{
	return (uint64_t)MAX(catalog_number(&recording->catalog, SAMPLE_PERIOD_FACT), 1);
}

void share_columns_add(const struct share_columns *columns, struct table *table)
{
	for (enum sample_field field = 0; field < SAMPLE_FIELD_COUNT; field++)
		if (columns->layout->fields & FIELD_BIT(field))
			table->columns[table->column_count++] = column_of(field, columns->period);
}

static struct cell share(struct cell part, uint64_t whole)
{
	return (struct cell){ cell_percent(100 * (double)part.number / (double)MAX(whole, 1)),
			      .is_blank = part.is_blank };
}

struct cell *share_columns_fill(const struct share_columns *columns, struct cell self,
				struct cell total, uint64_t calls, struct cell *out)
{
	const struct cell all[] = { share(self, columns->whole),
				    self,
				    { .number = columns->period ? self.number / columns->period
								: calls },
				    share(total, columns->whole),
				    total };

	for (enum sample_field field = 0; field < SAMPLE_FIELD_COUNT; field++)
		if (columns->layout->fields & FIELD_BIT(field))
			*out++ = all[field];
	return out;
}

/* By namesake: whether some function of that name has code of its own. The caller frees it. */
static bool *find_out_of_line(const struct catalog *catalog)
{
	bool *found = xcalloc(catalog->functions.count, sizeof(*found));

	vec_for_each(function, &catalog->functions)
		found[function->namesake] |= !function->is_inlined;
	return found;
}

void report_samples_print(struct output *output, enum table_format format,
			  const struct report_layout *layout, const struct recording *recording,
			  struct report_rows *rows)
{
	struct table table = { output, format, .name_heading = "Function [Module]",
			       .json_key = "functions", .source_key = "module" };
	struct share_columns columns = { layout, .period = report_samples_period(recording) };
	auto_free bool *is_out_of_line = find_out_of_line(&recording->catalog);

	vec_for_each(row, rows)
		columns.whole += report_row_value(row, REPORT_SELF);
	report_rows_sort(rows, &layout->keys);
	share_columns_add(&columns, &table);
	table_begin(&table);
	vec_for_each(row, rows) {
		auto_free char *module = groups_module_name(recording, row->function);
		struct cell cells[SAMPLE_FIELD_COUNT];

		share_columns_fill(&columns, report_row_cell(row, REPORT_SELF, NULL),
				   report_row_cell(row, REPORT_TOTAL, NULL), 0, cells);
		table.mark = row->function->mark;
		table.is_inlined = !is_out_of_line[row->function->namesake];
		if (!table_add_row(&table, cells, function_title(row->function), module))
			break;
	}
	table_end(&table);
}
