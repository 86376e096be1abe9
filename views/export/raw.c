/* raw: a line for each record, thread after thread, in the layout of uftrace's dump. */
#include <inttypes.h>

#include "trace/uftrace/info.h"
#include "trace/uftrace/perf.h"
#include "views/export/export.h"
#include "views/export/raw_values.h"
#include "views/text/step_text.h"

struct raw {
	struct export_job *job;
	uint32_t next_task; /* whose heading is still to come */
	uint32_t next_cpu;
};

static void add_flags(struct bytes *text, const char *title, uint64_t flags, const char *names)
{
	const char *separator = "";

	text_printf(text, "uftrace file header: %-13s = %#" PRIx64 " (", title, flags);
	for (size_t length; *names; flags >>= 1, names += length + (names[length] == ' ')) {
		length = strcspn(names, " ");
		if (flags & 1) {
			text_printf(text, "%s%.*s", separator, (int)length, names);
			separator = " | ";
		}
	}
	text_add(text, ")\n");
}

static struct error *add_uftrace_header(struct bytes *text, const char *directory)
{
	struct uftrace_header header = {};
	struct error *err = uftrace_header_read(directory, &header);

	text_add(text, "uftrace file header: magic         = ");
	for (size_t i = 0; i < sizeof(header.magic); i++)
		text_printf(text, "%02x", header.magic[i]);
	text_printf(text,
		    "\nuftrace file header: version       = %u\n"
		    "uftrace file header: header size   = %u\n"
		    "uftrace file header: endian        = %u (little)\n"
		    "uftrace file header: class         = %u (64 bit)\n",
		    header.version, header.size, header.byte_order, header.word_class);
	add_flags(text, "features", header.features,
		  "PLTHOOK TASK_SESSION KERNEL ARGUMENT RETVAL SYM_REL_ADDR MAX_STACK EVENT "
		  "PERF_EVENT AUTO_ARGS DEBUG_INFO ESTIMATE_RETURN SYM_SIZE CALLSITE");
	add_flags(text, "info", header.sections,
		  "EXE_NAME EXE_BUILD_ID EXIT_STATUS CMDLINE CPUINFO MEMINFO OSINFO TASKINFO "
		  "USAGEINFO LOADINFO ARG_SPEC RECORD_DATE PATTERN_TYPE VERSION UTC_OFFSET SYSCTL");
	text_add_char(text, '\n');
	return err;
}

static void add_headings(struct raw *raw, size_t end)
{
	const struct recording *recording = raw->job->recording;

	for (; raw->next_task < end; raw->next_task++) {
		const struct task *task = recording_task(recording, raw->next_task);

		if (!recording->conventions.dump.lists_uftrace_files)
			text_printf(&raw->job->output.text, "reading thread %u of process %u\n",
				    task->tid, task->pid);
		else if (task->thread == raw->next_task)
			text_printf(&raw->job->output.text, "reading %u.dat\n", task->tid);
	}
}

static void begin_line(struct output *output, uint64_t time, uint32_t tid, const char *kind)
{
	output_timestamp(output, time, 0);
	text_add(&output->text, "  ");
	text_add_decimal(&output->text, tid, 7);
	text_add(&output->text, ": ");
	text_add(&output->text, kind);
}

static void print_call(struct export_job *job, const struct step *step, uint32_t tid)
{
	const struct recording *recording = job->recording;
	struct bytes *text = &job->output.text;
	struct cursor values = export_values(job, step);
	bool is_exit = step->kind == STEP_EXIT;

	begin_line(&job->output, step->time, tid, is_exit ? "[exit ] " : "[entry] ");
	step_text_name(text, recording_function(recording, step->id), false);
	text_add_char(text, '(');
	text_add_hex(text,
		     catalog_address(&recording->catalog, step->id, step->task->id, step->time), 0);
	text_add(text, ") depth: ");
	text_add_decimal(text, step->recorded_depth, 0);
	if (step->cause != FRAME_NORMAL)
		text_printf(text, " %s", step_text_cause(step->cause));
	text_add_char(text, '\n');
	if (!cursor_left(&values))
		return;
	begin_line(&job->output, step->time, tid, is_exit ? "[retval]" : "[args ]");
	text_printf(text, " length = %zu\n", raw_values_length(values));
	raw_values_print(text, values, is_exit, recording->conventions.dump.keeps_newlines);
}

static void print_event(struct export_job *job, const struct step *step, uint32_t tid)
{
	uint32_t type = step->is_switch ? step->event : step->id;
	const char *name = recording_event(job->recording, type)->name;
	uint32_t id = uftrace_event_id(name) ?: UFTRACE_FIRST_PROBE + type;
	struct cursor values = cursor_over(step->payload, step->payload_size);
	struct bytes *text = &job->output.text;
	struct value value;

	/* These are not in the thread's own file. */
	if (job->recording->conventions.dump.lists_uftrace_files && id >= UFTRACE_SWITCH_IN &&
	    id < UFTRACE_FIRST_PROBE)
		return;
	begin_line(&job->output, step->time, tid, "[event] ");
	text_add_escaped(text, name);
	text_printf(text, "(%x) depth: 0\n", id);
	if (!raw_values_length(values))
		return;
	begin_line(&job->output, step->time, tid, "[data ]");
	text_printf(text, " length = %zu\n  ", raw_values_length(values));
	text_add_escaped(text, name);
	text_add_char(text, ':');
	while (value_next(&values, &value)) {
		text_add_char(text, ' ');
		text_add_escaped(text, value.name ?: "");
		text_add(text, value.name ? "=" : "");
		value.type = value.type == VALUE_DIFFERENCE ? VALUE_SIGNED : value.type;
		value_format(text, &value);
	}
	text_add_char(text, '\n');
}

static bool print_step(void *context, const struct step *step)
{
	struct raw *raw = context;
	struct export_job *job = raw->job;
	uint32_t tid = recording_task(job->recording, step->task->id)->tid;
	/* Steps that the walk adds are not records, and are not printed. */
	bool is_made_up =
		step->cause == FRAME_INHERITED &&
		(job->recording->conventions.walk.adds_inherited_entries || step->is_switch ||
		 step->kind == STEP_EXIT || step->frame->cause != FRAME_INHERITED);

	if (step->kind == STEP_MUTED || step->is_unfinished || is_made_up)
		return true;
	add_headings(raw, step->task->id + 1);
	if (step->kind == STEP_LOST) {
		begin_line(&job->output, step->time, tid, "[lost ]");
		text_printf(&job->output.text, " %u records\n", step->id);
	} else if (step->kind == STEP_COUNTED) {
		begin_line(&job->output, step->time, tid, "[count] ");
		step_text_name(&job->output.text, recording_function(job->recording, step->id),
			       false);
		text_printf(&job->output.text, " calls: %" PRIu64 "\n", step->counted_calls);
	} else if (step->kind == STEP_EVENT || step->is_switch) {
		print_event(job, step, tid);
	} else {
		print_call(job, step, tid);
	}
	return output_flush_if_full(&job->output);
}

static bool is_wanted(const struct export_job *job, const struct uftrace_perf_record *perf_record)
{
	bool has_tid = !job->view->tids.count;

	vec_for_each(tid, &job->view->tids)
		has_tid |= *tid == perf_record->tid;
	return has_tid && perf_record->time >= job->walk.from &&
	       (!job->walk.until || perf_record->time <= job->walk.until);
}

static void print_perf_record(void *context, const struct uftrace_perf_record *perf_record)
{
	struct raw *raw = context;
	struct output *output = &raw->job->output;
	auto_free char *name = uftrace_event_name(perf_record->event);

	if (perf_record->cpu >= raw->next_cpu) {
		text_printf(&output->text, "%sreading perf-cpu%u.dat\n",
			    perf_record->cpu ? "" : "\n", perf_record->cpu);
		raw->next_cpu = perf_record->cpu + 1;
	}
	if (!is_wanted(raw->job, perf_record))
		return;
	begin_line(output, perf_record->time, perf_record->tid, "[event] ");
	text_printf(&output->text, "%s(%u)", name, perf_record->event);
	output_end_line(output);
}

struct error *export_raw(struct export_job *job)
{
	const struct recording *recording = job->recording;
	struct raw raw = { .job = job };
	struct error *err = recording->conventions.dump.lists_uftrace_files
				    ? add_uftrace_header(&job->output.text, recording->directory)
				    : NULL;

	if (err)
		return err;
	job->walk.outside_events = job->walk.wants_counted_calls = true;
	walk(recording, &job->walk, print_step, &raw);
	add_headings(&raw, recording->catalog.tasks.count);

	auto_cleanup(folder_free) struct folder folder = { .path = recording->directory };

	if (recording->conventions.dump.lists_uftrace_files && !job->walk.no_events)
		uftrace_perf_visit(&folder, print_perf_record, &raw);
	return NULL;
}
