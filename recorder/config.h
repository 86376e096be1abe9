/*
 * config: everything that a caller of the recorder can choose. Zero traces every function of the
 * executable, and its library calls. The recorder only reads it, and it must outlive the recorder.
 */
#pragma once

#include <time.h>

#include "recorder/events/signal_triggers.h"
#include "recorder/kernel/kernel_config.h"
#include "recorder/launch/launch.h"
#include "recorder/values/arguments.h"
#include "utils/file.h"

enum recording_clock {
	CLOCK_CHOICE_MONOTONIC,
	CLOCK_CHOICE_RAW,
	CLOCK_CHOICE_BOOT,
	CLOCK_CHOICE_REAL,
	CLOCK_CHOICE_NONE, /* events have their order, and no time */
};

/* By enum recording_clock, as a recording stores them. Ends with NULL. */
extern const char *const recording_clock_names[];

clockid_t recording_clock_id(enum recording_clock clock);

struct ring_config {
	uint64_t size;           /* 0 for no ring */
	unsigned most_snapshots; /* that triggers may take; 0 for the default */
};

struct recorder_config {
	struct spec_list selection; /* P and U */
	struct filter_options filter;
	struct capture_config arguments;
	struct kernel_config kernel;
	struct launch_config launch;
	struct ring_config ring;
	struct signal_triggers signals;
	const char *symbol_directory;
	uint64_t buffer_size, duration_ns;
	uint64_t most_size;    /* of the recording, or 0 */
	struct ids pids;       /* to attach to */
	unsigned priority;     /* for SCHED_FIFO, or 0 */
	unsigned worker_count; /* 0 for as many as the load needs */
	enum recording_clock clock;
	double overhead_percent; /* the budget, or 0 for none */
	bool only_counts;        /* needs CLOCK_CHOICE_NONE */
	bool only_samples;       /* nothing is put into the program */
	bool takes_children;     /* that the processes of `pids` have already */
	bool culls, is_forced, nests_library_calls, estimates_returns;
	bool records_locks, omits_commands;
	bool leaves_output; /* the caller prints nothing, so its input and output can be closed */
};
