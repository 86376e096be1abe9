/* drain: reads a thread's blocks, checks each event and hands it to the thread's nesting. */
#pragma once

#include "recorder/events/tracees.h"

/* Reads the events up to time `until`, or as many as a round should. Returns how many cells. */
size_t drain_thread(struct traced_thread *thread, uint64_t until);

/* Reads every thread up to the present. Returns how many cells. */
size_t drain_all(struct tracees *tracees);

/* For a thread's nesting. */
void drain_siblings(struct nesting *nesting, uint64_t time);

/* Closes its open calls for the output, as of now. nesting_reopen_all() opens them again. */
void drain_suspend(struct traced_thread *thread);

/* Reads all that a thread which has ended left, and gives its blocks back. */
void drain_remains(struct traced_thread *thread);
