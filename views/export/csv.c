/* csv: a row for each frame, written as it closes, for a database to load. */
#include "trace/value.h"
#include "views/export/export.h"
#include "views/text/step_text.h"
#include "views/text/table.h"

struct open_row {
	uint64_t id;
	size_t arguments_start;
};

struct open_rows {
	VEC(struct open_row) rows;
	struct bytes arguments; /* of each, as its cell */
};

struct csv {
	struct export_job *job;
	struct bytes origin;    /* the cells that every row starts with */
	struct bytes *names;    /* by function: its cells, once they are needed */
	struct open_rows *open; /* by task */
	struct bytes scratch;
	uint64_t last_id;
};

static void add_values(struct csv *csv, struct bytes *text, const struct step *step)
{
	struct cursor values = export_values(csv->job, step);

	csv->scratch.count = 0;
	if (!step->payload_size ||
	    !payload_format(&csv->scratch, values.at, cursor_left(&values), ", "))
		return;

	const char *cell = text_string(&csv->scratch);

	/* A lone negative number is no formula. */
	if (*cell == '-' && !cell[1 + strspn(cell + 1, "0123456789.")])
		text_add(text, cell);
	else
		csv_add_text(text, cell);
}

static const struct bytes *names_of(struct csv *csv, uint32_t id)
{
	const struct function *function = recording_function(csv->job->recording, id);
	struct bytes *cells = &csv->names[id];

	if (unlikely(!cells->count)) {
		csv_add_text(cells, function_title(function));
		text_add_char(cells, ',');
		csv_add_text(cells,
			     path_base(recording_module_of(csv->job->recording, function)->path));
		text_add_char(cells, ',');
	}
	return cells;
}

static void add_number(struct bytes *text, uint64_t number)
{
	text_add_decimal(text, number, 0);
	text_add_char(text, ',');
}

static void add_row(struct csv *csv, const struct step *step, const struct open_rows *open)
{
	const struct task *task = recording_task(csv->job->recording, step->task->id);
	const struct open_row *row = &vec_last(&open->rows);
	const struct bytes *names = names_of(csv, step->id);
	enum mark mark = recording_function(csv->job->recording, step->id)->mark;
	struct bytes *text = &csv->job->output.text;
	const uint64_t times[] = { step->time - MIN(step->times.total, step->time),
				   step->is_timed ? step->times.total : 0,
				   step->is_timed ? step->times.self : 0 };
	const char *ending = step->is_unfinished ? "unfinished" : step_text_cause(step->cause);

	bytes_add(text, csv->origin.items, csv->origin.count);
	add_number(text, task->pid);
	add_number(text, task->tid);
	add_number(text, row->id);
	if (open->rows.count > 1)
		text_add_decimal(text, row[-1].id, 0);
	text_add_char(text, ',');
	add_number(text, step->depth);
	bytes_add(text, names->items, names->count);
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		output_nanoseconds(&csv->job->output, times[i], "");
		text_add_char(text, ',');
	}
	add_number(text, step->is_call);
	add_number(text, step->frame->is_recursive);
	add_number(text, mark != MARK_NONE);
	text_add(text, ending ?: "returned");
	text_add_char(text, ',');
	if (open->arguments.count > row->arguments_start)
		bytes_add(text, open->arguments.items + row->arguments_start,
			  open->arguments.count - row->arguments_start);
	text_add_char(text, ',');
	add_values(csv, text, step);
	text_add_char(text, ',');
	text_add(text, mark_word(mark));
}

static bool take_step(void *context, const struct step *step)
{
	struct csv *csv = context;
	struct open_rows *open = &csv->open[step->task->id];

	if (step->kind == STEP_ENTRY) {
		vec_push(&open->rows, { ++csv->last_id, open->arguments.count });
		add_values(csv, &open->arguments, step);
	}
	if (step->kind != STEP_EXIT)
		return true;
	add_row(csv, step, open);
	open->arguments.count = open->rows.items[--open->rows.count].arguments_start;
	return output_end_line(&csv->job->output);
}

/* uftrace's data has no id of its own, but its first session has a random one. */
static const char *id_of(const struct catalog *catalog)
{
	return catalog_fact(catalog, "recording_id")
		       ?: (catalog->sessions.count ? catalog->sessions.items[0].id : "");
}

struct error *export_csv(struct export_job *job)
{
	const struct catalog *catalog = &job->recording->catalog;
	auto_free struct bytes *names = xcalloc(catalog->functions.count, sizeof(*names));
	auto_free struct open_rows *open = xcalloc(catalog->tasks.count + 1, sizeof(*open));
	struct csv csv = { job, .names = names, .open = open };

	csv_add_text(&csv.origin, catalog_fact(catalog, "hostname") ?: "");
	text_add_char(&csv.origin, ',');
	csv_add_text(&csv.origin, id_of(catalog));
	text_add_char(&csv.origin, ',');
	text_add(&job->output.text,
		 "host,recording,pid,tid,id,parent,depth,function,module,start_ns,"
		 "duration_ns,self_ns,is_call,is_recursive,is_culled,ending,arguments,result,"
		 "mark\n");
	walk(job->recording, &job->walk, take_step, &csv);
	for (size_t id = 0; id < catalog->functions.count; id++)
		vec_free(&names[id]);
	for (size_t id = 0; id < catalog->tasks.count; id++) {
		vec_free(&open[id].rows);
		vec_free(&open[id].arguments);
	}
	vec_free(&csv.origin);
	vec_free(&csv.scratch);
	return NULL;
}
