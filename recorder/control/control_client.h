/* control_client: asks the recorder of a process that is being traced to do something. */
#pragma once

#include <sys/types.h>

#include "recorder/config.h"

/*
 * Sends the part of `config` that selects calls to the recorder of its process. `wants_calls` says
 * that the caller has a sink for them. `*is_traced` is false if the process has no recorder.
 */
struct error *control_change(const struct recorder_config *config, bool wants_calls,
			     bool *is_traced);

struct error *control_snapshot(pid_t pid, const char *directory);
