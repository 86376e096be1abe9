#include "views/export/uftrace/export.h"

#include <linux/perf_event.h>

#include "trace/uftrace/format.h"
#include "views/export/uftrace/layout.h"
#include "views/export/uftrace/values.h"

#define RECORD_SIZE (2 * sizeof(uint64_t))

struct task_output {
	size_t file;
	uint64_t time; /* of its latest record */
};

struct exporter {
	const struct recording *recording;
	bool with_values;
	struct layout layout;
	struct file_set files;
	struct task_output *tasks;
	struct uftrace_omissions *omissions;
	struct bytes record; /* being made */
};

/* Any payload is in place already, after room for these two words. */
static void add_record(struct exporter *exporter, const struct step *step,
		       enum uftrace_record_type type, uint64_t depth, uint64_t number)
{
	struct bytes *record = &exporter->record;
	const uint64_t words[] = {
		type == UFTRACE_LOST ? 0 : step->time,
		type | (record->count > RECORD_SIZE ? UFTRACE_HAS_PAYLOAD : 0) | UFTRACE_MARK |
			depth << UFTRACE_DEPTH_SHIFT | number << UFTRACE_ADDRESS_SHIFT,
	};

	memcpy(record->items, words, sizeof(words));
	exporter->tasks[step->task->id].time = step->time;
	file_set_add(&exporter->files, exporter->tasks[step->task->id].file, record);
}

/* An event that uftrace knows by name alone. The type after the catalog's last is a task's end. */
static void add_probe(struct exporter *exporter, const struct step *step, size_t type)
{
	exporter->layout.has_probes = true;
	add_record(exporter, step, UFTRACE_EVENT_RECORD, 0, UFTRACE_FIRST_PROBE + type);
}

static void add_kernel_event(struct exporter *exporter, const struct step *step, uint32_t event)
{
	const struct task *task = recording_task(exporter->recording, step->task->id);
	uint32_t tid = layout_tid(&exporter->recording->catalog, task);
	const uint32_t ids[] = { task->pid, tid };
	const uint32_t family[] = { task->pid, task->parent_pid, tid, task->parent_pid };
	struct perf_event_header header = { .type = PERF_RECORD_SWITCH };
	struct bytes *record = &exporter->record;

	vec_resize(record, sizeof(header));
	if (event == UFTRACE_TASK_NAME) {
		header.type = PERF_RECORD_COMM;
		bytes_add(record, ids, sizeof(ids));
		bytes_add(record, step->task->name, strnlen(step->task->name, UFTRACE_NAME_LIMIT));
		vec_resize(record, align_up(record->count + 1, sizeof(uint64_t)));
	} else if (event == UFTRACE_TASK_NEW || event == UFTRACE_TASK_EXIT) {
		header.type = event == UFTRACE_TASK_NEW ? PERF_RECORD_FORK : PERF_RECORD_EXIT;
		bytes_add(record, family, sizeof(family));
		bytes_add(record, &step->time, sizeof(step->time));
	} else if (event != UFTRACE_SWITCH_IN) {
		header.misc =
			PERF_RECORD_MISC_SWITCH_OUT |
			(event == UFTRACE_PREEMPTED ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0);
	}
	bytes_add(record, ids, sizeof(ids));
	bytes_add(record, &step->time, sizeof(step->time));
	header.size = (uint16_t)record->count;
	memcpy(record->items, &header, sizeof(header));
	exporter->layout.has_kernel_events = true;
	file_set_add(&exporter->files,
		     file_set_find(&exporter->files, "perf-cpu%d.dat", MAX(step->task->cpu, 0)),
		     record);
}

static void add_call(struct exporter *exporter, const struct step *step)
{
	const struct task *task = recording_task(exporter->recording, step->task->id);
	struct placed_function *function = &exporter->layout.functions[step->id];
	struct cursor values = cursor_over(step->payload, step->payload_size);
	bool is_exit = step->kind == STEP_EXIT;
	uint32_t depth = step->depth + step->task->unseen_depth;

	if (depth >= UFTRACE_DEPTH_LIMIT) {
		exporter->omissions->deep_calls += !is_exit;
		return;
	}
	/* uftrace's own children begin with the return from fork, and exec leaves frames open. */
	if (!is_exit && step->frame->cause == FRAME_INHERITED &&
	    (task->is_forked || exporter->recording->conventions.walk.adds_inherited_entries))
		return;
	/* uftrace counts an open frame up to its thread's last record. */
	if (step->is_unfinished && step->is_timed &&
	    step->time > exporter->tasks[step->task->id].time)
		add_probe(exporter, step, exporter->recording->catalog.events.count);
	if (is_exit && (!step->is_timed || step->is_unfinished))
		return;
	if (step->payload_size && step->cause != FRAME_INHERITED && exporter->with_values) {
		char **specs = &function->specs[is_exit];

		*specs = *specs ?: uftrace_specs_for(values, is_exit);
		exporter->omissions->values +=
			*specs && !uftrace_add_values(&exporter->record, *specs, values);
	}
	add_record(exporter, step, is_exit ? UFTRACE_EXIT : UFTRACE_ENTRY, depth,
		   function->address);
}

static void add_event(struct exporter *exporter, const struct step *step, uint32_t type)
{
	uint32_t id = uftrace_event_id(recording_event(exporter->recording, type)->name);

	if (step->is_switch && step->kind == STEP_EXIT)
		id = UFTRACE_SWITCH_IN;
	if (id >= UFTRACE_SWITCH_IN && id <= UFTRACE_PREEMPTED) {
		add_kernel_event(exporter, step, id);
	} else if (uftrace_add_event_values(&exporter->record, id,
					    cursor_over(step->payload, step->payload_size))) {
		add_record(exporter, step, UFTRACE_EVENT_RECORD, 0, id);
	} else {
		exporter->omissions->event_fields += step->payload_size > 0;
		add_probe(exporter, step, type);
	}
}

static bool add_step(void *context, const struct step *step)
{
	struct exporter *exporter = context;

	vec_resize(&exporter->record, RECORD_SIZE);
	if (step->kind == STEP_LOST)
		add_record(exporter, step, UFTRACE_LOST, 0, step->id);
	else if (step->kind == STEP_EVENT || step->is_switch)
		add_event(exporter, step, step->is_switch ? step->event : step->id);
	else if (step->kind != STEP_MUTED)
		add_call(exporter, step);
	return !exporter->files.failure;
}

struct error *uftrace_export(const struct recording *recording, const struct walk_options *options,
			     bool with_values, const char *directory, struct uftrace_omissions *out)
{
	const struct catalog *catalog = &recording->catalog;
	auto_free struct task_output *tasks = xcalloc(catalog->tasks.count + 1, sizeof(*tasks));
	struct exporter exporter = { recording, with_values, .tasks = tasks, .omissions = out };
	struct walk_options in_order = *options;
	struct error *err = file_set_open(&exporter.files, directory);

	if (err)
		return err;
	layout_make(recording, &exporter.layout);
	for (size_t id = 0; id < catalog->tasks.count; id++)
		tasks[id].file = file_set_find(&exporter.files, "%u.dat",
					       layout_tid(catalog, &catalog->tasks.items[id]));
	in_order.in_time_order = true;
	walk(recording, &in_order, add_step, &exporter);
	layout_write(&exporter.layout, &exporter.files);
	layout_free(&exporter.layout);
	vec_free(&exporter.record);
	return file_set_close(&exporter.files);
}
