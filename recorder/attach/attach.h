/*
 * attach: patches a process that is already running, and takes the patches out again.
 *
 * Plans and stubs are made while it runs. All its threads stop only for the code to be written.
 * Between these moments nothing is attached through ptrace.
 */
#pragma once

#include "recorder/recorder.h"

/* After a failure the process has its own code. */
struct error *attach_process(struct recorder *recorder, pid_t pid);

/* Patches the new processes that could not safely patch themselves, and lets them go on. */
void attach_serve_requests(struct recorder *recorder);

/* From every process of the recorder's, with a notice for one that keeps its patches. */
void attach_leave_all(struct recorder *recorder);

struct function_ids {
	uint32_t *items;
	size_t count, capacity;
};

/* Takes the patches of these functions out of every traced process, with a short pause of each. */
struct error *attach_unpatch(struct recorder *recorder, const struct function_ids *ids);

/* After recorder->selection has changed: patches a traced process anew. */
struct error *attach_replan(struct recorder *recorder, pid_t pid);
