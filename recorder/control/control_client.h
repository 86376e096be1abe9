/* remote: asks the recorder of a process that is being traced to do something. */
#pragma once

#include <sys/types.h>

#include "cmds/options/record_options.h"

/* Sends the options that select calls. `*is_traced` is false if the process has no recorder. */
struct error *control_change(pid_t pid, const struct record_args *args, bool *is_traced);

struct error *control_snapshot(pid_t pid, const char *directory);
