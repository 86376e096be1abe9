/*
 * lock_notes: turns the notes of wire/lock.h into the events of trace/sync_event.h.
 *
 * It also stores the name of each lock in a global variable, and gives a lock in shared memory a
 * key that is the same in every process.
 */
#pragma once

#include "recorder/causes/places.h"
#include "recorder/events/thread_output.h"
#include "wire/lock.h"

/* Zero is ready. */
struct lock_notes {
	uint32_t event_types[LOCK_ACTIONS]; /* from 1 */
	struct bytes payload;
};

/* False if the note makes no sense. `host_pid` is the thread's process, as it is known here. */
bool lock_notes_take(struct lock_notes *notes, struct places *places, struct thread_output *thread,
		     pid_t host_pid, uint64_t time, const struct payload *note);
