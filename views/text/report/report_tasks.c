#include "views/text/report/report_tasks.h"

#include "analysis/thread_times.h"
#include "views/text/causes/process_text.h"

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
	const struct task *task;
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

/* No filter could have shown a call of such a process, and it has a row all the same. */
static bool is_process_without_calls(const struct catalog *catalog, const struct task *task,
				     const struct walk_options *options)
{
	if (task->pid != task->tid || !process_of(catalog, task) ||
	    (options->wanted_tasks && !options->wanted_tasks[task->thread]))
		return false;
	for (;; task = &catalog->tasks.items[task->successor]) {
		vec_for_each(chunk, &task->chunks)
			if (chunk->index.calls)
				return false;
		if (task->successor == NO_TASK)
			return true;
	}
}

/* In the text, only a process's first thread tells of it. */
static const char *describe_process(struct bytes *text, const struct table *table,
				    const struct recording *recording, const struct task *task)
{
	const struct recorded_process *process = process_of(&recording->catalog, task);

	text->count = 0;
	if (process && table->format == TABLE_JSON) {
		text_printf(text, ", \"pid\": %u", task->pid);
		process_json_members(text, recording, process);
	} else if (process && (task->pid == task->tid || table->format == TABLE_CSV)) {
		process_columns_text(text, recording, process, table->format == TABLE_CSV);
	} else if (process) {
		text_printf(text, "  %31s(a %s of %u)", "",
			    task->is_goroutine ? "goroutine" : "thread", task->pid);
	} else if (table->format == TABLE_CSV && table->heading_tail) {
		text_add(text, ",,,,");
	}
	return text_string(text);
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
	auto_vec struct bytes headings = {}, tail = {};
	struct table table = { output, format, .name_heading = "Task name", .json_key = "tasks",
			       .name_width = 16 };

	output->hides_times = !has_times;
	catalog_for_each_thread(task, catalog) {
		const struct thread_times *times = &by_task[task->thread];

		if (times->has_run || is_process_without_calls(catalog, task, options))
			vec_push(&rows, { { times->total * has_times, times->on_cpu * has_times,
					    task->tid, times->calls },
					  catalog_last_task(catalog, task)->name,
					  task });
	}
	if (rows.count)
		qsort_r(rows.items, rows.count, sizeof(*rows.items), compare_rows,
			(void *)&layout->keys);
	for (size_t field = 0; field < TASK_FIELD_COUNT; field++) {
		if (layout->fields & FIELD_BIT(field))
			table.columns[table.column_count++] = columns[field];
	}
	if (catalog->processes.count) {
		process_columns_text(&headings, recording, NULL, format == TABLE_CSV);
		table.heading_tail = text_string(&headings);
	}
	table_begin(&table);
	vec_for_each(row, &rows) {
		struct cell cells[TASK_FIELD_COUNT], *cell = cells;

		for (size_t field = 0; field < TASK_FIELD_COUNT; field++) {
			if (layout->fields & FIELD_BIT(field))
				*cell++ = (struct cell){ .number = row->values[field] };
		}
		table.row_tail = describe_process(&tail, &table, recording, row->task);
		table_add_row(&table, cells, row->name, NULL);
	}
	table_end(&table);
}
