#include "views/text/report/report_tasks.h"

#include "analysis/thread_times.h"

enum task_field {
	TASK_TOTAL,
	TASK_SELF,
	TASK_TID,
	TASK_CALLS,
	TASK_FIELD_COUNT,
	TASK_NAME = TASK_FIELD_COUNT, /* a sort key only */
};

static const struct column columns[TASK_FIELD_COUNT] = {
	{ "total", "Total time", CELL_DURATION, 10 },
	{ "self", "Self time", CELL_DURATION, 10 },
	{ "tid", "TID", CELL_COUNT, 7 },
	{ "func", "Num funcs", CELL_COUNT, 10 },
};

struct task_row {
	uint64_t values[TASK_FIELD_COUNT];
	const char *name;
};

struct error *report_tasks_parse(const char *fields, const char *sort, struct report_layout *out)
{
	const char *names[TASK_NAME + 2] = {};
	const uint32_t all = FIELD_BIT(TASK_FIELD_COUNT) - 1;

	*out = (struct report_layout){};
	for (size_t i = 0; i < TASK_FIELD_COUNT; i++)
		names[i] = columns[i].name;

	struct error *err =
		fields_parse(fields, &(struct field_names){ names, all, all }, &out->fields);

	names[TASK_NAME] = "name";
	return err ?: sort_keys_parse(sort ?: "total", names, &out->keys);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct task_row *one = left, *other = right;

	vec_for_each(key, (const struct sort_keys *)context) {
		int order = *key == TASK_NAME ? strcmp(one->name, other->name)
					      : COMPARE(other->values[*key], one->values[*key]);

		if (order)
			return *key == TASK_TID ? -order : order;
	}
	return COMPARE(one->values[TASK_TID], other->values[TASK_TID]);
}

void report_tasks_print(struct output *output, enum table_format format,
			const struct report_layout *layout, const struct recording *recording,
			const struct walk_options *options)
{
	const struct catalog *catalog = &recording->catalog;
	bool has_times = !recording->has_no_times;
	auto_free struct thread_times *by_task =
		thread_times_collect(recording, options, THREAD_IN_CALLS);
	auto_vec VEC(struct task_row) rows = {};
	struct table table = { output, format, .name_heading = "Task name", .json_key = "tasks",
			       .name_width = 16 };

	output->hides_times = !has_times;
	catalog_for_each_thread(task, catalog) {
		const struct thread_times *times = &by_task[task->thread];

		if (times->has_run)
			vec_push(&rows, { { times->total * has_times, times->on_cpu * has_times,
					    task->tid, times->calls },
					  catalog_last_task(catalog, task)->name });
	}
	if (rows.count)
		qsort_r(rows.items, rows.count, sizeof(*rows.items), compare_rows,
			(void *)&layout->keys);
	for (size_t field = 0; field < TASK_FIELD_COUNT; field++) {
		if (layout->fields & FIELD_BIT(field))
			table.columns[table.column_count++] = columns[field];
	}
	table_begin(&table);
	vec_for_each(row, &rows) {
		struct cell cells[TASK_FIELD_COUNT], *cell = cells;

		for (size_t field = 0; field < TASK_FIELD_COUNT; field++) {
			if (layout->fields & FIELD_BIT(field))
				*cell++ = (struct cell){ .number = row->values[field] };
		}
		table_add_row(&table, cells, row->name, NULL);
	}
	table_end(&table);
}
