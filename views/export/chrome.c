/* chrome: the JSON of Chrome's trace viewer. */
#include "trace/value.h"
#include "views/export/flows.h"
#include "views/text/causes/process_text.h"
#include "views/text/step_text.h"

struct chrome {
	struct export_job *job;
	uint64_t time_shift; /* added to each time */
	char **names;        /* by function, as JSON, once they are needed */
	const char *separator;
	struct bytes scratch;
};

static void begin_event(struct chrome *chrome, uint64_t time, char phase, uint32_t pid,
			uint32_t tid)
{
	struct bytes *text = &chrome->job->output.text;

	text_add(text, chrome->separator);
	chrome->separator = ",\n";
	text_add(text, "{\"ts\":");
	if (phase == 'M') {
		text_add_char(text, '0');
	} else {
		time += chrome->time_shift;
		text_add_decimal(text, time / 1000, 0);
		text_add_decimal(text, 1000 + time % 1000, 0);
		text->items[text->count - 4] = '.';
	}
	text_add(text, ",\"ph\":\"");
	text_add_char(text, phase);
	text_add(text, "\",\"pid\":");
	text_add_decimal(text, pid, 0);
	if (tid != pid || !chrome->job->recording->conventions.chrome.names_threads_as_processes) {
		text_add(text, ",\"tid\":");
		text_add_decimal(text, tid, 0);
	}
	text_add(text, ",\"name\":");
}

static void add_name(struct chrome *chrome, uint32_t pid, uint32_t tid, const char *name)
{
	struct bytes *text = &chrome->job->output.text;
	auto_free char *title = xasprintf("[%u] %s", tid, name);

	for (int is_thread = pid != tid; is_thread <= 1; is_thread++) {
		begin_event(chrome, 0, 'M', pid, tid);
		text_add(text, is_thread ? "\"thread_name\"" : "\"process_name\"");
		text_add(text, ",\"args\":{\"name\":");
		text_add_json(text, title);
		text_add(text, "}}");
	}
}

/* Takes the text in `scratch`. */
static void add_argument(struct chrome *chrome, const char *key, bool *has_any)
{
	struct bytes *text = &chrome->job->output.text;

	text_add(text, *has_any ? ",\"" : ",\"args\":{\"");
	text_add(text, key);
	text_add(text, "\":");
	text_add_json(text, text_string(&chrome->scratch));
	chrome->scratch.count = 0;
	*has_any = true;
}

static void add_details(struct chrome *chrome, const struct step *step)
{
	const struct export_job *job = chrome->job;
	const struct function *function = recording_function(job->recording, step->id);
	struct cursor values = export_values(job, step);
	bool has_any = false, is_entry = step->kind == STEP_ENTRY;

	if (job->view->shows_source && function_source(function)->path) {
		step_text_source(&chrome->scratch, function);
		add_argument(chrome, "srcline", &has_any);
	}
	text_add(&chrome->scratch, is_entry ? "(" : "");
	if (payload_format(&chrome->scratch, values.at, cursor_left(&values), ", ")) {
		text_add(&chrome->scratch, is_entry ? ")" : "");
		add_argument(chrome, is_entry ? "arguments" : "retval", &has_any);
	}
	chrome->scratch.count = 0;
	text_add(&chrome->job->output.text, has_any ? "}" : "");
}

static const char *name_of(struct chrome *chrome, uint32_t id)
{
	if (unlikely(!chrome->names[id])) {
		const struct function *function = recording_function(chrome->job->recording, id);
		auto_vec struct bytes name = {};
		struct bytes json = {};

		step_text_name(&name, function, chrome->job->view->shows_library);
		text_add_json(&json, text_string(&name));
		chrome->names[id] = text_string(&json);
	}
	return chrome->names[id];
}

static bool is_left_out(const struct recording *recording, const struct step *step)
{
	const struct conventions *conventions = &recording->conventions;

	if (step->is_switch)
		return conventions->chrome.merges_switch_kinds && step->kind == STEP_ENTRY &&
		       step->id == recording->preempted;
	if (step->kind == STEP_ENTRY)
		return conventions->walk.adds_inherited_entries &&
		       step->frame->cause == FRAME_INHERITED;
	return conventions->walk.counts_returns && step->cause == FRAME_INHERITED;
}

static void add_call(struct chrome *chrome, const struct step *step, const struct task *task)
{
	const struct recording *recording = chrome->job->recording;
	struct bytes *text = &chrome->job->output.text;
	uint32_t id = recording->conventions.chrome.merges_switch_kinds && step->is_switch
			      ? recording->switched_out
			      : step->id;

	if (is_left_out(recording, step))
		return;
	begin_event(chrome, step->time, step->kind == STEP_ENTRY ? 'B' : 'E', task->pid, task->tid);
	text_add(text, name_of(chrome, id));
	if (!step->is_switch && (step->payload_size || chrome->job->view->shows_source))
		add_details(chrome, step);
	text_add_char(text, '}');
}

static void add_instant(struct chrome *chrome, const struct step *step, const struct task *task)
{
	const struct recording *recording = chrome->job->recording;
	struct bytes *text = &chrome->job->output.text;
	bool has_any = false, is_lost = step->kind == STEP_LOST;

	if (!is_lost && recording_event(recording, step->id)->role == EVENT_TASK_NAME) {
		add_name(chrome, task->pid, task->tid, step->task->name);
		return;
	}
	if (recording->conventions.chrome.omits_instant_events)
		return;
	begin_event(chrome, step->time, 'i', task->pid, task->tid);
	text_add_json(text, is_lost ? "lost events" : recording_event(recording, step->id)->name);
	if (is_lost)
		text_add_decimal(&chrome->scratch, step->id, 0);
	if (is_lost || payload_format(&chrome->scratch, step->payload, step->payload_size, " "))
		add_argument(chrome, "data", &has_any);
	text_add(text, has_any ? "}}" : "}");
}

static bool add_step(void *context, const struct step *step)
{
	struct chrome *chrome = context;
	const struct task *task = recording_task(chrome->job->recording, step->task->id);

	if (step->kind == STEP_ENTRY || step->kind == STEP_EXIT)
		add_call(chrome, step, task);
	else if (step->kind != STEP_MUTED)
		add_instant(chrome, step, task);
	return output_flush_if_full(&chrome->job->output);
}

static void add_flow_end(void *context, const struct flow_end *end)
{
	struct chrome *chrome = context;
	struct bytes *text = &chrome->job->output.text;

	begin_event(chrome, end->time, end->is_start ? 's' : 'f', end->task->pid, end->task->tid);
	text_printf(text, "\"%s\",\"cat\":\"" FLOW_CATEGORY "\",\"id\":", end->name);
	text_add_decimal(text, end->id, 0);
	text_add(text, end->is_start ? "}" : ",\"bp\":\"e\"}");
}

static void add_process(struct chrome *chrome, const struct recorded_process *process)
{
	const struct recording *recording = chrome->job->recording;
	bool has_any = false;

	begin_event(chrome, 0, 'M', process->pid, process->pid);
	text_add(&chrome->job->output.text, "\"process_labels\"");
	process_command_text(&chrome->scratch, &recording->catalog, process);
	text_add(&chrome->scratch, " (");
	process_facts_text(&chrome->scratch, recording, process);
	text_add_char(&chrome->scratch, ')');
	add_argument(chrome, "labels", &has_any);
	process_json_members(&chrome->job->output.text, recording, process);
	text_add(&chrome->job->output.text, "}}");
}

static void add_metadata(struct bytes *text, const struct recording *recording)
{
	const struct catalog *catalog = &recording->catalog;
	auto_free char *version =
		xasprintf("%s %s", recording->tracer, catalog_fact(catalog, "version") ?: "");

	text_add(text, "\n], \"displayTimeUnit\": \"ns\", \"metadata\": {\n\"version\":");
	text_add_json(text, version);
	text_add(text, ",\n\"recorded_time\":");
	text_add_json(text, catalog_fact(catalog, "record_date") ?: "");
	text_add(text, ",\n\"command_line\":");
	text_add_json(text, catalog_fact(catalog, "cmdline") ?: "");
	text_add(text, "\n} }\n");
}

struct error *export_chrome(struct export_job *job)
{
	const struct recording *recording = job->recording;
	const struct catalog *catalog = &recording->catalog;
	/* Viewers read doubles, which keep nanoseconds only for some weeks from the origin. */
	struct chrome chrome = { job,
				 recording->conventions.chrome.uses_wall_clock
					 ? (uint64_t)catalog_number(catalog, "utc_offset_ns")
					 : -recording->first_time,
				 xcalloc(catalog->functions.count, sizeof(char *)),
				 .separator = "\n" };

	text_add(&job->output.text, "{\"traceEvents\":[");
	catalog_for_each_thread(task, catalog) {
		add_name(&chrome,
			 recording->conventions.chrome.names_threads_as_processes ? task->tid
										  : task->pid,
			 task->tid, catalog_last_task(catalog, task)->name);
	}
	vec_for_each(process, &catalog->processes)
		add_process(&chrome, process);
	job->walk.in_time_order = job->walk.ends_at_last_record =
		recording->conventions.chrome.merges_threads;
	walk(recording, &job->walk, add_step, &chrome);
	flows_visit(job, add_flow_end, &chrome);
	add_metadata(&job->output.text, recording);
	for (size_t id = 0; id < catalog->functions.count; id++)
		free(chrome.names[id]);
	free(chrome.names);
	vec_free(&chrome.scratch);
	return NULL;
}
