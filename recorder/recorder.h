/* recorder: serves traced processes and stores their events, a round at a time, in one thread. */
#pragma once

#include "cmds/options/record_options.h"
#include "recorder/directory.h"
#include "recorder/flight.h"
#include "recorder/launch/inherited_files.h"
#include "recorder/launch/listener.h"
#include "recorder/requests.h"

struct recorder {
	const struct record_args *args;
	struct kernel_options kernel_options;
	struct selection selection;
	struct module_files files;
	struct ledger ledger;
	struct planner planner;
	struct tracees tracees;
	struct requests requests;
	struct listener listener;
	struct flight flight;
	struct staged_recording staged; /* if the store is in a directory */
	struct inherited_files inherited;
	struct control *control;      /* which the caller serves between rounds, or NULL */
	struct filter_options filter; /* as at the start */
	struct filter_rules
		*first_rules;      /* once replaced: what is captured still depends on them */
	uint64_t supervised_since; /* --duration counts from here */
	uint64_t next_image_check, next_file_check;
	pid_t child;           /* the program, while it is ours to wait for */
	long threads_at_start; /* of any new process: an emulator adds its own */
	uint32_t rung;
	unsigned quiet_rounds;
};

/* Checks the options and makes all but the store. The recorder must be freed even on failure. */
struct error *recorder_new(const struct record_args *args, struct recorder **out);
void recorder_free(struct recorder *recorder);

/* Before anything can add to it: a live view or a ring must hear of every entry. */
void recorder_take_store(struct recorder *recorder, struct store_writer *store);

/* In the process that will do the recording. */
void recorder_start(struct recorder *recorder);

/* Does what there is to do. */
void recorder_work(struct recorder *recorder);

/* Until there may be more to do, or a signal comes, or `longest_ns` have passed. */
void recorder_rest(struct recorder *recorder, uint64_t longest_ns);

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
