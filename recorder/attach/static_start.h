/*
 * static_start: gets libmcount into a static program, before its first instruction.
 *
 * ptrace holds the process from just before its exec until libmcount is mapped, and no longer.
 */
#pragma once

#include "binary/process/exec_watch.h"
#include "recorder/recorder.h"

/* For a watch that has begun, once the thread may go on. A failure becomes a gap. */
void static_start_finish(struct recorder *recorder, struct exec_watch *watch);

/* Does it all for a process that has sent REQUEST_EXEC, and answers that. */
void static_start_serve(struct recorder *recorder, const struct attach_request *request);
