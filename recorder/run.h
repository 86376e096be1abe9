/*
 * run: the recorder's interface. It launches a program or attaches to a process, and records.
 *
 * The caller says what to trace in a struct recorder_config, and where it goes in a struct run_job.
 * For the time of a run the recorder takes over the process's signals, so one runs at a time.
 */
#pragma once

#include <sys/resource.h>

#include "recorder/config.h"
#include "trace/sink.h"

enum store_place {
	STORE_IN_DIRECTORY, /* which is displaced only once there is something to record */
	STORE_ON_HOST,      /* under the directory's name */
	STORE_UNNAMED,
	STORE_NOWHERE,
};

struct run_job {
	char **words;             /* the program and its arguments; none to attach */
	const char *command_line; /* for the recording to show */
	enum store_place place;
	const char *directory;
	const char *host, *port;
	struct sinks sinks; /* besides the store */
	bool is_quiet;      /* no notice says that it has attached */
};

struct run_outcome {
	uint64_t elapsed_ns;
	int wait_status;
	bool has_status, has_usage;
	struct rusage usage;

	bool has_run;        /* so `wait_status` and the times count, even after an error */
	int file;            /* reads the recording, if that is a local file; else -1 */
	char *shell_library; /* the path of one that the executable only starts, or NULL */
};

/* The outcome must be freed even on failure. */
struct error *recorder_run(const struct recorder_config *config, const struct run_job *job,
			   struct run_outcome *outcome);
void run_outcome_free(struct run_outcome *outcome);
