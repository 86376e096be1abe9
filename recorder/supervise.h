/* supervise: keeps the recorder at work until the program, and all that it started, has ended. */
#pragma once

#include "recorder/facts.h"

void supervise_child(struct recorder *recorder, pid_t child, struct run_outcome *outcome);

/* For --keep-pid, where the program is not our child. */
void supervise_non_child(struct recorder *recorder, pid_t program, struct run_outcome *outcome);

/*
 * For -p: until the duration is over, a signal comes, or the processes have ended. `sampled` are
 * those that have no libmcount.
 */
void supervise_attached(struct recorder *recorder, const struct ids *sampled,
			struct run_outcome *outcome);
