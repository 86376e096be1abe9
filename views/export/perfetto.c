/*
 * perfetto: a stream of track events, with a sequence for each thread.
 *
 * As in Perfetto's own SDK, a sequence has a clock of its own on which each packet gives the time
 * since the one before. That saves a third of the size.
 */
#include "trace/value.h"
#include "utils/log.h"
#include "utils/map.h"
#include "views/export/flows.h"
#include "views/export/protobuf.h"
#include "views/text/causes/process_text.h"
#include "views/text/step_text.h"

/* The numbers of fields, named after their message. */
enum {
	TRACE_PACKET = 1,
	PACKET_CLOCK_SNAPSHOT = 6,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_EVENT = 11,
	PACKET_INTERNED = 12,
	PACKET_FLAGS = 13,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK = 60,
	PACKET_IS_FIRST = 87,
	SNAPSHOT_CLOCK = 1,
	CLOCK_ID = 1,
	CLOCK_TIMESTAMP = 2,
	CLOCK_IS_INCREMENTAL = 3,
	DEFAULTS_EVENT = 11,
	DEFAULTS_CLOCK = 58,
	TRACK_UUID = 1,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	PROCESS_PID = 1,
	PROCESS_COMMAND = 2,
	PROCESS_NAME = 6,
	PROCESS_START = 7,
	PROCESS_LABEL = 8,
	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,
	EVENT_ANNOTATION = 4,
	EVENT_LEGACY = 6,
	EVENT_TYPE = 9,
	EVENT_NAME_ID = 10,
	EVENT_TRACK = 11,
	EVENT_CATEGORY = 22,
	EVENT_NAME = 23,
	EVENT_LOCATION_ID = 34,
	LEGACY_PHASE = 2,
	LEGACY_ID = 6,
	LEGACY_BINDS_TO_ENCLOSING = 12,
	INTERNED_NAME = 2,
	INTERNED_LOCATION = 4,
	ENTRY_ID = 1,
	ENTRY_TEXT = 2,
	LOCATION_LINE = 4,
	ANNOTATION_UNSIGNED = 3,
	ANNOTATION_SIGNED = 4,
	ANNOTATION_DOUBLE = 5,
	ANNOTATION_TEXT = 6,
	ANNOTATION_NAME = 10,
};

enum event_kind {
	SLICE_BEGIN = 1,
	SLICE_END,
	INSTANT,
};

#define STATE_IS_CLEARED 1
#define STATE_IS_NEEDED 2
#define DEFAULT_CLOCK 6
#define SEQUENCE_CLOCK 64
#define DEEPEST_SLICE 512
#define PROCESS_TRACKS (1ULL << 32)

struct interned {
	uint32_t sequence; /* in which `id` holds */
	uint32_t id;
};

struct perfetto {
	struct export_job *job;
	struct bytes *out;
	uint32_t task, sequence, interned_count;
	uint64_t time;
	struct interned *functions;
	bool is_too_deep;
};

static void describe_process(struct bytes *out, const struct recording *recording,
			     const struct recorded_process *process)
{
	vec_for_each(word, process_command(&recording->catalog, process))
		protobuf_text(out, PROCESS_COMMAND, *word);
	if (!process->was_running)
		protobuf_number(out, PROCESS_START, process->start_time);

	size_t label = protobuf_begin(out, PROCESS_LABEL);

	process_command_text(out, &recording->catalog, process);
	text_add(out, " (");
	process_facts_text(out, recording, process);
	text_add_char(out, ')');
	protobuf_end(out, label);
}

static void describe_track(struct bytes *out, const struct recording *recording,
			   const struct task *task, const char *name, bool is_process)
{
	size_t packet = protobuf_begin(out, TRACE_PACKET),
	       track = protobuf_begin(out, PACKET_TRACK);

	protobuf_number(out, TRACK_UUID,
			is_process ? PROCESS_TRACKS + task->pid : task->thread + 1);

	size_t owner = protobuf_begin(out, is_process ? TRACK_PROCESS : TRACK_THREAD);

	protobuf_number(out, is_process ? PROCESS_PID : THREAD_PID, task->pid);
	if (!is_process)
		protobuf_number(out, THREAD_TID, task->tid);
	protobuf_text(out, is_process ? PROCESS_NAME : THREAD_NAME, name);
	if (is_process && process_of(&recording->catalog, task))
		describe_process(out, recording, process_of(&recording->catalog, task));
	protobuf_end(out, owner);
	protobuf_end(out, track);
	protobuf_end(out, packet);
}

static void describe_tracks(struct bytes *out, const struct recording *recording)
{
	const struct catalog *catalog = &recording->catalog;
	struct map described = {};

	catalog_for_each_thread(task, catalog) {
		const struct task *last = catalog_last_task(catalog, task);

		if (!(*map_insert(&described, task->pid))++)
			describe_track(out, recording, task,
				       path_base(catalog->sessions.items[last->session].executable),
				       true);
		describe_track(out, recording, task, last->name, false);
	}
	map_free(&described);
}

static void add_clock(struct bytes *out, unsigned id, uint64_t time)
{
	size_t clock = protobuf_begin(out, SNAPSHOT_CLOCK);

	protobuf_number(out, CLOCK_ID, id);
	protobuf_number(out, CLOCK_TIMESTAMP, time);
	if (id == SEQUENCE_CLOCK)
		protobuf_number(out, CLOCK_IS_INCREMENTAL, true);
	protobuf_end(out, clock);
}

static void begin_sequence(struct perfetto *perfetto, const struct step *step)
{
	struct bytes *out = perfetto->out;
	size_t packet = protobuf_begin(out, TRACE_PACKET);

	perfetto->task = step->task->id;
	perfetto->interned_count = 0;
	perfetto->time = step->time;
	protobuf_number(out, PACKET_SEQUENCE, ++perfetto->sequence);
	protobuf_number(out, PACKET_FLAGS, STATE_IS_CLEARED | STATE_IS_NEEDED);
	protobuf_number(out, PACKET_IS_FIRST, true);

	size_t snapshot = protobuf_begin(out, PACKET_CLOCK_SNAPSHOT);

	add_clock(out, DEFAULT_CLOCK, step->time);
	add_clock(out, SEQUENCE_CLOCK, step->time);
	protobuf_end(out, snapshot);

	size_t defaults = protobuf_begin(out, PACKET_DEFAULTS);

	protobuf_number(out, DEFAULTS_CLOCK, SEQUENCE_CLOCK);

	size_t event = protobuf_begin(out, DEFAULTS_EVENT);

	protobuf_number(out, EVENT_TRACK,
			recording_task(perfetto->job->recording, step->task->id)->thread + 1);
	protobuf_end(out, event);
	protobuf_end(out, defaults);
	protobuf_end(out, packet);
}

static bool shows_source(const struct perfetto *perfetto, uint32_t function)
{
	return perfetto->job->view->shows_source &&
	       function_source(recording_function(perfetto->job->recording, function))->path;
}

/* A function's name and its source location have the same id. */
static void intern(struct perfetto *perfetto, uint32_t id)
{
	const struct function *function = recording_function(perfetto->job->recording, id);
	struct bytes *out = perfetto->out;
	size_t data = protobuf_begin(out, PACKET_INTERNED),
	       entry = protobuf_begin(out, INTERNED_NAME);

	perfetto->functions[id] =
		(struct interned){ perfetto->sequence, ++perfetto->interned_count };
	protobuf_number(out, ENTRY_ID, perfetto->interned_count);

	size_t name = protobuf_begin(out, ENTRY_TEXT);

	step_text_name(out, function, perfetto->job->view->shows_library);
	protobuf_end(out, name);
	protobuf_end(out, entry);
	if (shows_source(perfetto, id)) {
		entry = protobuf_begin(out, INTERNED_LOCATION);
		protobuf_number(out, ENTRY_ID, perfetto->interned_count);
		protobuf_text(out, ENTRY_TEXT, function_source(function)->path);
		protobuf_number(out, LOCATION_LINE, function_source(function)->line);
		protobuf_end(out, entry);
	}
	protobuf_end(out, data);
}

static void add_value(struct bytes *out, const struct value *value)
{
	long double real;

	if (value->type == VALUE_GUESSED || value->type == VALUE_SIGNED ||
	    value->type == VALUE_DIFFERENCE) {
		protobuf_number(out, ANNOTATION_SIGNED, (uint64_t)value_number(value));
	} else if (value->type == VALUE_UNSIGNED || value->type == VALUE_DECIMAL) {
		protobuf_number(out, ANNOTATION_UNSIGNED, value_unsigned(value));
	} else if (value->type == VALUE_FLOAT && value_float(value, &real)) {
		protobuf_double(out, ANNOTATION_DOUBLE, (double)real);
	} else {
		size_t text = protobuf_begin(out, ANNOTATION_TEXT);

		value_format(out, value);
		protobuf_end(out, text);
	}
}

static void annotate(struct bytes *out, const char *name, const struct value *value)
{
	size_t annotation = protobuf_begin(out, EVENT_ANNOTATION);

	protobuf_text(out, ANNOTATION_NAME, name);
	add_value(out, value);
	protobuf_end(out, annotation);
}

static void add_annotations(struct perfetto *perfetto, const struct step *step)
{
	struct cursor values = export_values(perfetto->job, step);
	struct value value;

	for (unsigned number = 1; value_next(&values, &value);) {
		char name[16];

		if (value.is_hidden)
			continue;
		snprintf(name, sizeof(name), "arg%u", number++);
		annotate(perfetto->out,
			 value.name
				 ?: step->kind == STEP_EXIT ? "retval"
							    : name,
			 &value);
	}
}

static void add_event(struct perfetto *perfetto, const struct step *step)
{
	struct bytes *out = perfetto->out;

	if (step->kind == STEP_ENTRY) {
		protobuf_number(out, EVENT_TYPE, SLICE_BEGIN);
		protobuf_number(out, EVENT_NAME_ID, perfetto->functions[step->id].id);
		if (shows_source(perfetto, step->id))
			protobuf_number(out, EVENT_LOCATION_ID, perfetto->functions[step->id].id);
		perfetto->is_too_deep |= step->depth >= DEEPEST_SLICE;
	} else if (step->kind == STEP_EXIT) {
		protobuf_number(out, EVENT_TYPE, SLICE_END);
	} else if (step->kind == STEP_EVENT) {
		protobuf_number(out, EVENT_TYPE, INSTANT);
		protobuf_text(out, EVENT_NAME,
			      recording_event(perfetto->job->recording, step->id)->name);
	} else {
		protobuf_number(out, EVENT_TYPE, INSTANT);
		protobuf_text(out, EVENT_NAME, "lost events");
		annotate(out, "count", &(struct value){ .type = VALUE_DECIMAL, .bits = step->id });
	}
	if (step->payload_size)
		add_annotations(perfetto, step);
}

static bool add_step(void *context, const struct step *step)
{
	struct perfetto *perfetto = context;
	struct bytes *out = perfetto->out;

	if (step->kind == STEP_MUTED)
		return true;
	if (unlikely(step->task->id != perfetto->task))
		begin_sequence(perfetto, step);

	size_t packet = protobuf_begin(out, TRACE_PACKET);
	uint64_t time = MAX(step->time, perfetto->time);

	protobuf_number(out, PACKET_TIMESTAMP, time - perfetto->time);
	protobuf_number(out, PACKET_SEQUENCE, perfetto->sequence);
	protobuf_number(out, PACKET_FLAGS, STATE_IS_NEEDED);
	perfetto->time = time;
	if (step->kind == STEP_ENTRY &&
	    perfetto->functions[step->id].sequence != perfetto->sequence)
		intern(perfetto, step->id);

	size_t event = protobuf_begin(out, PACKET_EVENT);

	add_event(perfetto, step);
	protobuf_end(out, event);
	protobuf_end(out, packet);
	return output_flush_if_full(&perfetto->job->output);
}

/* Only this older form of a flow finds its slices by time, and so can be written after them. */
static void add_flow_end(void *context, const struct flow_end *end)
{
	struct perfetto *perfetto = context;
	struct bytes *out = perfetto->out;
	size_t packet = protobuf_begin(out, TRACE_PACKET);

	protobuf_number(out, PACKET_TIMESTAMP, end->time);
	protobuf_number(out, PACKET_SEQUENCE, perfetto->sequence + 1);

	size_t event = protobuf_begin(out, PACKET_EVENT);

	protobuf_number(out, EVENT_TRACK, end->task->thread + 1);
	protobuf_text(out, EVENT_CATEGORY, FLOW_CATEGORY);
	protobuf_text(out, EVENT_NAME, end->name);

	size_t legacy = protobuf_begin(out, EVENT_LEGACY);

	protobuf_number(out, LEGACY_PHASE, end->is_start ? 's' : 'f');
	protobuf_number(out, LEGACY_ID, end->id);
	protobuf_number(out, LEGACY_BINDS_TO_ENCLOSING, true);
	protobuf_end(out, legacy);
	protobuf_end(out, event);
	protobuf_end(out, packet);
}

struct error *export_perfetto(struct export_job *job)
{
	const struct catalog *catalog = &job->recording->catalog;
	auto_free struct interned *functions =
		xcalloc(catalog->functions.count, sizeof(*functions));
	struct perfetto perfetto = { job, &job->output.text, NO_TASK, .functions = functions };

	describe_tracks(perfetto.out, job->recording);
	walk(job->recording, &job->walk, add_step, &perfetto);
	flows_visit(job, add_flow_end, &perfetto);
	if (perfetto.is_too_deep)
		log_notice(
			"Perfetto does not show calls more than %d deep, and this trace has some",
			DEEPEST_SLICE);
	return NULL;
}
