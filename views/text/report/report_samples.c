#include "views/text/report/report_samples.h"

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

static const struct column columns[SAMPLE_FIELD_COUNT] = {
	{ "self-share", "Self", CELL_PERCENT, 8 },    { "self", "Self time", CELL_DURATION, 10 },
	{ "samples", "Samples", CELL_COUNT, 10 },     { "total-share", "Total", CELL_PERCENT, 8 },
	{ "total", "Total time", CELL_DURATION, 10 },
};

struct error *report_samples_parse(const char *fields, const char *sort, struct report_layout *out)
{
	const char *names[SAMPLE_NAME + 2] = {};
	const uint32_t all = FIELD_BIT(SAMPLE_FIELD_COUNT) - 1;

	*out = (struct report_layout){};
	for (size_t i = 0; i < SAMPLE_FIELD_COUNT; i++)
		names[i] = columns[i].name;

	struct error *err =
		fields_parse(fields, &(struct field_names){ names, all, all }, &out->fields);

	names[SAMPLE_NAME] = "func";
	err = err ?: sort_keys_parse(sort ?: "self,total", names, &out->keys);
	vec_for_each(key, &out->keys)
		*key = *key == SAMPLE_NAME          ? REPORT_NAME
		       : *key >= SAMPLE_TOTAL_SHARE ? REPORT_TOTAL
						    : REPORT_SELF;
	return err;
}

static uint64_t share(uint64_t part, uint64_t whole)
{
	return cell_percent(100 * (double)part / (double)MAX(whole, 1));
}

void report_samples_print(struct output *output, enum table_format format,
			  const struct report_layout *layout, const struct recording *recording,
			  struct report_rows *rows)
{
	struct table table = { output, format, .name_heading = "Function [Module]",
			       .json_key = "functions", .source_key = "module" };
	uint64_t period = (uint64_t)MAX(catalog_number(&recording->catalog, SAMPLE_PERIOD_FACT), 1);
	uint64_t whole = 0;

	vec_for_each(row, rows)
		whole += report_row_value(row, REPORT_SELF);
	report_rows_sort(rows, &layout->keys);
	for (size_t field = 0; field < SAMPLE_FIELD_COUNT; field++)
		if (layout->fields & FIELD_BIT(field))
			table.columns[table.column_count++] = columns[field];
	table_begin(&table);
	vec_for_each(row, rows) {
		uint64_t self = report_row_value(row, REPORT_SELF),
			 total = report_row_value(row, REPORT_TOTAL);
		const uint64_t values[] = { share(self, whole), self, self / period,
					    share(total, whole), total };
		const char *module = path_base(recording_module_of(recording, row->function)->path);
		auto_free char *bare = xstrndup(module + (*module == '['), strlen(module));
		struct cell cells[SAMPLE_FIELD_COUNT], *cell = cells;

		bare[*module == '[' ? strcspn(bare, "]") : strlen(bare)] = '\0';
		for (size_t field = 0; field < SAMPLE_FIELD_COUNT; field++)
			if (layout->fields & FIELD_BIT(field))
				*cell++ = (struct cell){ .number = values[field] };
		table.mark = row->function->mark;
		if (!table_add_row(&table, cells, function_title(row->function), bare))
			break;
	}
	table_end(&table);
}
