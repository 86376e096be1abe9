#include "trace/uftrace/import.h"

#include <inttypes.h>

#include "trace/format/store_reader.h"
#include "trace/naming.h"
#include "trace/uftrace/call_pairing.h"
#include "trace/uftrace/files.h"
#include "trace/uftrace/payloads.h"
#include "trace/uftrace/side_events.h"
#include "trace/uftrace/tasks.h"
#include "utils/log.h"
#include "utils/text.h"

/* uftrace's data is shown exactly as uftrace shows it. */
static const struct conventions conventions = {
	.walk = { .adds_inherited_entries = true,
		  .counts_returns = true,
		  .ignores_namesakes = true,
		  .starts_range_at_record = true,
		  .hides_library_calls = true },
	.replay = { .splits_at_hidden_events = true,
		    .clips_durations = true,
		    .stops_at_range_end = true },
	.report = { .truncates_mean = true,
		    .sorts_diff_by_base = true,
		    .ends_threads_at_last_record = true,
		    .counts_switches_as_calls = true },
	.graph = { .lists_last_session_first = true, .averages_over_calls = true },
	.info = { .omits_trace_section = true },
	.dump = { .lists_uftrace_files = true,
		  .keeps_newlines = true,
		  .cuts_calls_to_samples = true,
		  .repeats_edges = true },
	.chrome = { .uses_wall_clock = true,
		    .merges_threads = true,
		    .names_threads_as_processes = true,
		    .merges_switch_kinds = true,
		    .omits_instant_events = true },
};

struct import {
	struct recording *recording;
	struct folder folder;
	struct uftrace_info info;
	struct spaces spaces;
	struct payloads payloads;
	struct side_events side;
	struct store_writer *store;
	struct map event_types; /* by uftrace's id, from 1 */
};

/* One file TID.dat on its way into chunks. */
struct thread {
	struct import *import;
	uint32_t task, last_task;
	struct call_pairing pairing;
	struct map functions;     /* by address */
	uint64_t next_change;     /* when those may no longer hold, or the task ends by exec */
	uint64_t time;            /* of the latest record */
	uint64_t switch_out_time; /* or 0 */
	const struct side_event *side, *side_end;
	bool ends_with_side_event;
};

static struct task *task_of(const struct thread *thread)
{
	return &thread->import->recording->catalog.tasks.items[thread->task];
}

static void read_event_names(struct import *import)
{
	auto_free char *text = file_lines(&import->folder, "events.txt", 0);

	for (char *rest = text, *line, *name; (line = next_line(&rest));) {
		if (!text_starts_with(line, "EVENT: "))
			continue;

		uint64_t id = strtoull(line + strlen("EVENT: "), &name, 10);

		*map_insert(&import->event_types, id) =
			catalog_add_event(&import->recording->catalog, name + (*name == ' ')) + 1;
	}
}

static uint32_t event_type(struct import *import, uint64_t id)
{
	uint64_t *type = map_insert(&import->event_types, id);

	if (!*type) {
		auto_free char *name = uftrace_event_name(id) ?: xasprintf("unknown:%" PRIu64, id);

		*type = catalog_add_event(&import->recording->catalog, name) + 1;
	}
	return (uint32_t)*type - 1;
}

static void add_event(struct thread *thread, uint64_t id)
{
	const struct bytes *values = &thread->import->payloads.values;

	task_writer_add(&thread->pairing.writer,
			&(struct record){ thread->time, event_type(thread->import, id),
					  .kind = RECORD_EVENT, .payload = values->items,
					  .payload_size = (uint32_t)values->count });
}

static void note_switch(struct thread *thread, uint32_t event)
{
	thread->pairing.has_early_events |= !thread->pairing.has_begun && event != UFTRACE_EXTERNAL;
	if (event == UFTRACE_SWITCH_IN && thread->switch_out_time)
		call_pairing_pause(&thread->pairing, thread->time - thread->switch_out_time,
				   thread->import->recording->switched_out);
	thread->switch_out_time =
		event == UFTRACE_SWITCH_OUT || event == UFTRACE_PREEMPTED ? thread->time : 0;
}

static void add_side_events(struct thread *thread, uint64_t before)
{
	struct import *import = thread->import;

	for (; thread->side < thread->side_end && thread->side->time < before; thread->side++) {
		thread->time = MAX(thread->time, thread->side->time);
		thread->ends_with_side_event = thread->side->event != UFTRACE_EXTERNAL;
		note_switch(thread, thread->side->event);
		import->payloads.values.count = 0;
		side_event_values(&import->side, thread->side, &import->payloads.values);
		add_event(thread, thread->side->event);
	}
}

static void end_task(struct thread *thread)
{
	task_of(thread)->unseen_depth = thread->pairing.first_depth;
	call_pairing_finish(&thread->pairing);
}

static void begin_task(struct thread *thread, uint32_t task)
{
	thread->task = task;
	thread->pairing = (struct call_pairing){};
	task_writer_open(&thread->pairing.writer, thread->import->store, task);
}

static bool is_in_exec(const struct thread *thread)
{
	const struct call_pairing *pairing = &thread->pairing;
	uint32_t function = pairing->frames.count ? vec_last(&pairing->frames).function : 0;

	return strstr(recording_function(thread->import->recording, function)->symbol, "exec");
}

/* Moves on to the program image and the libraries that the thread has at `time`. */
static void catch_up(struct thread *thread, uint64_t time)
{
	while (thread->task < thread->last_task && task_of(thread)[1].start_time <= time) {
		if (!is_in_exec(thread))
			add_side_events(thread, task_of(thread)[1].start_time);
		end_task(thread);
		begin_task(thread, thread->task + 1);
	}
	map_free(&thread->functions);
	thread->next_change =
		spaces_next_change(&thread->import->spaces, task_of(thread)->session, time);
	if (thread->task < thread->last_task)
		thread->next_change = MIN(thread->next_change, task_of(thread)[1].start_time);
}

static bool add_call(struct thread *thread, uint64_t word, struct cursor *bytes)
{
	struct import *import = thread->import;
	bool is_exit = (word & UFTRACE_TYPE_MASK) == UFTRACE_EXIT;
	uint32_t depth = call_pairing_depth(
		&thread->pairing, (word >> UFTRACE_DEPTH_SHIFT) % UFTRACE_DEPTH_LIMIT, is_exit);
	uint64_t address = (word >> UFTRACE_ADDRESS_SHIFT) - depth / UFTRACE_DEPTH_LIMIT;
	uint64_t *function = map_insert(&thread->functions, address);

	if (unlikely(!*function))
		*function = spaces_function(&import->spaces, task_of(thread)->session, thread->time,
					    address);

	struct record record = { thread->time, (uint32_t)*function, depth,
				 .kind = is_exit ? RECORD_EXIT : RECORD_ENTRY };

	if (word & UFTRACE_HAS_PAYLOAD) {
		if (!payloads_read_call(&import->payloads, record.id, is_exit, bytes))
			return false;
		record.payload = import->payloads.values.items;
		record.payload_size = (uint32_t)import->payloads.values.count;
	}
	(is_exit ? call_pairing_exit : call_pairing_enter)(&thread->pairing, &record);
	return true;
}

static bool add_record(struct thread *thread, struct cursor *bytes)
{
	struct payloads *payloads = &thread->import->payloads;
	uint64_t time = cursor_uint(bytes, sizeof(time)), word = cursor_uint(bytes, sizeof(word));
	uint64_t number = word >> UFTRACE_ADDRESS_SHIFT;

	if (bytes->failed || (word & UFTRACE_MARK_MASK) != UFTRACE_MARK || time > INT64_MAX)
		return false;
	if (unlikely(time >= thread->next_change))
		catch_up(thread, time);
	add_side_events(thread, time);
	thread->ends_with_side_event = false;
	if (unlikely(!thread->import->recording->range_origin))
		thread->import->recording->range_origin = time;
	payloads->time = thread->time = MAX(thread->time, time);
	payloads->session = task_of(thread)->session;
	switch (word & UFTRACE_TYPE_MASK) {
	case UFTRACE_LOST:
		task_writer_add(&thread->pairing.writer,
				&(struct record){ thread->time, (uint32_t)MIN(number, UINT32_MAX),
						  .kind = RECORD_LOST });
		return true;
	case UFTRACE_EVENT_RECORD:
		payloads->values.count = 0;
		if ((word & UFTRACE_HAS_PAYLOAD) && !payloads_read_event(payloads, number, bytes))
			return false;
		add_event(thread, number);
		return true;
	default:
		return add_call(thread, word, bytes);
	}
}

static void read_records(struct thread *thread)
{
	struct recording *recording = thread->import->recording;
	auto_free char *name = xasprintf("%u.dat", task_of(thread)->tid);
	auto_cleanup(file_unmap) struct mapped_file file = file_map(&thread->import->folder, name);
	struct cursor bytes = cursor_over(file.data, file.size);

	task_of(thread)->data_size = file.size;
	for (size_t count = 1; cursor_left(&bytes); count++) {
		size_t offset = file.size - cursor_left(&bytes);

		if (count % 65536 == 0) {
			file_release(&file, bytes.at);
			log_progress(name, offset, file.size);
		}
		if (likely(add_record(thread, &bytes)))
			continue;
		if (bytes.failed)
			folder_note_cut(&thread->import->folder, name);
		else if (!recording->damage)
			recording->damage =
				xasprintf("%s/%s is damaged at byte %zu of %zu, or the specs of "
					  "the arguments "
					  "there are missing, and the rest cannot be read",
					  recording->directory, name, offset, file.size);
		break;
	}
	log_progress_end();
}

static void set_name(char **name, const char *text)
{
	free(*name);
	*name = xstrndup(text, UFTRACE_NAME_LIMIT);
}

/* As in uftrace, a child that calls exec has the new program's name from its start. */
static void name_thread(struct thread *thread)
{
	struct catalog *catalog = &thread->import->recording->catalog;
	struct task *first = task_of(thread), *last = &catalog->tasks.items[thread->last_task];

	for (struct task *task = first; task <= last; task++) {
		uint32_t session = task[task->is_forked && task < last].session;

		set_name(&task->first_name, path_base(catalog->sessions.items[session].executable));
		set_name(&task->name, task->first_name);
	}
	for (const struct side_event *event = thread->side; event < thread->side_end; event++) {
		if (event->event == UFTRACE_TASK_NAME)
			set_name(&last->name, side_event_text(&thread->import->side, event));
		if (event->event == UFTRACE_TASK_NAME || event->event == UFTRACE_TASK_NEW)
			first->start_time = MIN(first->start_time, event->time);
	}
}

static void import_thread(struct import *import, uint32_t first_task, uint32_t last_task)
{
	const struct side_list *side = &import->side.by_task.items[first_task];
	struct thread thread = { import, .last_task = last_task, .side = side->items,
				 .side_end = side->count ? &vec_last(side) + 1 : side->items };

	begin_task(&thread, first_task);
	name_thread(&thread);
	read_records(&thread);
	catch_up(&thread, INT64_MAX);
	add_side_events(&thread, UINT64_MAX);
	/* uftrace then keeps its frames open up to the last of all the kernel's events. */
	if (thread.ends_with_side_event)
		task_of(&thread)->end_time = import->side.last_time;
	end_task(&thread);
}

static struct error *import_threads(struct import *import)
{
	struct recording *recording = import->recording;
	const struct task *tasks = recording->catalog.tasks.items;
	struct error *err = store_writer_create_unnamed(&import->store, &recording->fd);

	if (err)
		return err;
	read_event_names(import);
	side_events_read(&import->folder, &recording->catalog, &import->side);
	for (uint32_t first = 0, id = 0; id < recording->catalog.tasks.count; id++) {
		if (id + 1 < recording->catalog.tasks.count && tasks[id + 1].tid == tasks[id].tid)
			continue;
		import_thread(import, first, id);
		first = id + 1;
	}
	return store_writer_close(import->store) ?: store_read(recording, recording->directory);
}

struct error *uftrace_import(struct recording *recording, const struct recording_options *options)
{
	struct import import = {
		.recording = recording,
		.folder.path = recording->directory,
		.spaces = { recording, options, .folder = &import.folder },
		.payloads = { .spaces = &import.spaces, .info = &import.info },
	};
	struct error *err = uftrace_info_read(&import.folder, &recording->catalog, &import.info);

	err = err ?: uftrace_tasks_read(&import.info, &import.spaces);
	err = err ?: import_threads(&import);
	if (import.folder.failure) {
		/* Whatever else went wrong, this came first. */
		error_free(err);
		err = take_pointer(import.folder.failure);
	}
	recording->tracer = "uftrace";
	recording->conventions = conventions;
	recording->default_time_filter_ns =
		(uint64_t)catalog_number(&recording->catalog, "time_filter_ns");
	recording->is_cut_short = import.folder.cut_file;
	recording->cut_file = take_pointer(import.folder.cut_file);
	spaces_list_symbols(&import.spaces);
	naming_shorten_sources(&recording->catalog);
	naming_name_functions(&recording->catalog, options->demangle, false);
	map_free(&import.event_types);
	side_events_free(&import.side);
	payloads_free(&import.payloads);
	spaces_free(&import.spaces);
	uftrace_info_free(&import.info);
	folder_free(&import.folder);
	return err;
}
