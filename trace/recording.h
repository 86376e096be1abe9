/*
 * recording: an open data directory, calltrail's or uftrace's.
 *
 * Opening reads the catalog and the index of chunks, and never changes the directory. uftrace's
 * records are first converted to our chunks, in a file without a name, so that code above this
 * module reads one format only. Several threads may read an open recording.
 *
 * analysis/walk.h reads its calls, and trace/format/task_reader.h one task's raw records.
 */
#pragma once

#include "binary/names/demangle.h"
#include "trace/catalog.h"
#include "trace/conventions.h"

struct recording_options {
	enum demangle_style demangle;
	const char *symbol_directory; /* --with-syms, or NULL */
	bool wants_source;            /* look for source lines that the recording lacks */
	bool wants_inlined;           /* the inlined functions and the source lines of samples */
};

/* A symbol of uftrace's data. Filters may name it although it never ran. */
struct idle_symbol {
	char *symbol;
	uint32_t module;
	bool is_library_call;
};

/*
 * uftrace's data has returns without a call: of fork in a child, of setjmp after a longjmp. Such a
 * frame opens just before it closes, with FRAME_INHERITED and, as its payload, what uftrace shows.
 */
struct stated_frame {
	uint64_t total, self;
	uint32_t place; /* a function */
	uint32_t unused;
};

#define SWITCHED_OUT_NAME "linux:schedule"
#define PREEMPTED_NAME "linux:schedule (pre-empted)"
#define PARKED_NAME "go:parked"
#define WAITED_NAME "linux:schedule (waiting for calltrail)"
#define UNKNOWN_FUNCTION_NAME "<unknown>"

struct recording {
	struct catalog catalog;
	char *directory;
	int fd;             /* of the file that holds the chunks */
	const char *tracer; /* the name of the tool that made it */
	struct conventions conventions;
	uint64_t default_time_filter_ns; /* applies when the user gives neither -t nor -r */
	bool can_have_call_cost;         /* its tracer measures what tracing a call costs */
	bool is_cut_short;
	bool has_no_times;     /* --clock=none: times only order the records, coarsely */
	bool has_only_counts;  /* --count: there is no call tree */
	bool has_only_samples; /* no function was traced */
	char *cut_file;        /* uftrace's data: which of its files is cut short */
	char *damage;          /* why the rest of the file was not read, or NULL */
	uint64_t first_time, last_time, record_count;
	uint64_t range_origin; /* the time from which -r counts */
	VEC(struct idle_symbol) idle_symbols;

	/* Functions that stand for the time a task was off its CPU, and for a lost frame. */
	uint32_t switched_out, preempted, parked, waited, unknown_function;
};

/* Whether the directory holds a recording of either format. */
bool recording_exists(const char *directory);

/* This is quicker than opening the recording. False if that cannot be read. */
bool recording_has_fact(const char *directory, const char *name);

/* Sets the fields that follow from the catalog's facts. recording_open() does so itself. */
void recording_read_facts(struct recording *recording);

struct error *recording_open(const char *directory, const struct recording_options *options,
			     struct recording **out);
void recording_close(struct recording *recording);

static inline void cleanup_recording(struct recording **recording)
{
	recording_close(*recording);
}

#define auto_recording auto_cleanup(cleanup_recording)

static inline const struct function *recording_function(const struct recording *recording,
							uint32_t id)
{
	return &recording->catalog.functions.items[id];
}

static inline const struct task *recording_task(const struct recording *recording, uint32_t id)
{
	return &recording->catalog.tasks.items[id];
}

static inline const struct module *recording_module_of(const struct recording *recording,
						       const struct function *function)
{
	return &recording->catalog.modules.items[function->module];
}

static inline const struct event_type *recording_event(const struct recording *recording,
						       uint32_t id)
{
	return &recording->catalog.events.items[id];
}

static inline bool recording_is_stand_in(const struct recording *recording, uint32_t function)
{
	return function >= recording->switched_out && function <= recording->unknown_function;
}

/* Whether a function stands for time off the CPU. */
static inline bool recording_is_waiting(const struct recording *recording, uint32_t function)
{
	return function >= recording->switched_out && function <= recording->waited;
}

/* Whether it stands for a wait that the program has asked for. */
static inline bool recording_is_blocked(const struct recording *recording, uint32_t function)
{
	return function == recording->switched_out || function == recording->parked;
}

/* The function as which the time after a switch is shown. */
static inline uint32_t recording_stand_in_for(const struct recording *recording,
					      enum event_role role)
{
	if (role == EVENT_WAIT || role == EVENT_LOOKUP)
		return recording->waited;
	if (role == EVENT_PARKED)
		return recording->parked;
	return role == EVENT_PREEMPTED ? recording->preempted : recording->switched_out;
}
