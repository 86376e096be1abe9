/*
 * recorder: serves traced processes and passes their events to the sinks, a round at a time.
 *
 * It joins the parts under recorder/, and is private to that folder: see run.h.
 */
#pragma once

#include "recorder/config.h"
#include "recorder/launch/inherited_files.h"
#include "recorder/launch/listener.h"
#include "recorder/overhead.h"
#include "recorder/requests.h"
#include "recorder/sinks/directory.h"
#include "recorder/sinks/ring_sink.h"

struct recorder {
	const struct recorder_config *config;
	struct selection selection;
	struct module_files files;
	struct pipeline pipeline;
	struct notices notices;
	struct planner planner;
	struct tracees tracees;
	struct requests requests;
	struct listener listener;
	struct overhead overhead;
	struct store_writer *store;   /* of the recording, or NULL */
	struct store_sink store_sink; /* writes to that, unless there is a ring */
	struct ring_sink ring_sink;
	struct staged_recording staged; /* if the store is in a directory */
	struct inherited_files inherited;
	struct control *control;      /* which the caller serves between rounds, or NULL */
	struct filter_options filter; /* as at the start */
	struct filter_rules
		*first_rules;      /* once replaced: what is captured still depends on them */
	uint64_t supervised_since; /* --duration counts from here */
	uint64_t next_image_check, next_file_check;
	pid_t child;           /* the program, while it is ours to wait for */
	pid_t joining;         /* a process that has been told what its filters forbid, or 0 */
	const char *runtime;   /* libmcount's path */
	long threads_at_start; /* of any new process: an emulator adds its own */
	uint32_t rung;
	unsigned quiet_rounds;
};

/* Checks the patterns, and makes all but the sinks. The recorder must be freed even on failure. */
struct error *recorder_new(const struct recorder_config *config, struct recorder **out);
void recorder_free(struct recorder *recorder);

/* Takes the store over, which may be NULL. A ring's snapshots are named after `directory`. */
struct error *recorder_add_sinks(struct recorder *recorder, struct store_writer *store,
				 const char *directory, const struct sinks *others);

/* In the process that will do the recording, once those to trace exist. */
struct error *recorder_start(struct recorder *recorder, const struct launch *launch,
			     const struct ids *pids);

/* Takes note of the table's rules, when those are new. */
void recorder_follow_rules(struct recorder *recorder);

/* Does what there is to do. */
void recorder_work(struct recorder *recorder);

/* Until there may be more to do, or a signal comes, or `longest_ns` have passed. */
void recorder_rest(struct recorder *recorder, uint64_t longest_ns);

/* Reads the counters for the last time, and tells the programs to stop tracing. */
void recorder_end_tracing(struct recorder *recorder);

/* Of --duration. */
uint64_t recorder_time_left(const struct recorder *recorder);

/* What any seccomp filter that it knows of forbids (wire/sandbox.h). */
uint64_t recorder_forbidden(const struct recorder *recorder);

/* Whether any traced process is left. */
bool recorder_has_tracees(struct recorder *recorder);

/* Reads what is left, and tells the user what the trace lacks. The store stays open. */
void recorder_stop(struct recorder *recorder);

/* Ends the recording. */
struct error *recorder_close_store(struct recorder *recorder);
