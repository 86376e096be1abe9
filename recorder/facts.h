/* facts: what a recording says about the run as a whole, for `info`. */
#pragma once

#include <sys/resource.h>

#include "recorder/recorder.h"

struct run_outcome {
	uint64_t elapsed_ns;
	int wait_status;
	bool has_status, has_usage;
	struct rusage usage;
};

void facts_store_start(struct recorder *recorder, const struct program *program,
		       const char *command_line);
void facts_store_end(struct recorder *recorder, const struct run_outcome *outcome);

/* For --time. */
void facts_print_usage(const struct run_outcome *outcome);
