/* drain: reads a thread's blocks, checks each event and hands it to the thread's nesting. */
#pragma once

#include "recorder/events/tracees.h"

/*
 * A call may take its entry back if it is shorter than this (the pool's `short_ticks`). So events
 * are read only once they are older, by a margin.
 */
#define LONGEST_RETRACTED_NS (20 * NS_PER_US)
#define RETRACTION_LAG_NS (25 * NS_PER_US)

/* Reads the events up to time `until`, or as many as a round should. Returns how many cells. */
size_t drain_thread(struct traced_thread *thread, uint64_t until);

/*
 * The same, but it stops at an event that may touch another thread, and so may run in workers for
 * different threads at once. The kernel's side must have caught up with `until`.
 */
size_t drain_in_worker(struct traced_thread *thread, uint64_t until);

/* Whether its next event is a NOTE_GOROUTINE_RUNS, which needs `may_run_goroutine`; and when. */
bool drain_awaits_goroutine(const struct traced_thread *thread, uint64_t *ticks);

/* Whether it has written anything that has not been read. */
bool drain_has_backlog(const struct traced_thread *thread);

#define NO_NEXT_TIME UINT64_MAX

/* The time of the event that would be read next, if that is whole. */
uint64_t drain_next_time(struct traced_thread *thread);

/* For a thread's nesting. */
void drain_siblings(struct nesting *nesting, uint64_t time);

/* Closes its open calls for the output, as of now. nesting_reopen_all() opens them again. */
void drain_suspend(struct traced_thread *thread);

/* Reads all that a thread which has ended left, and gives its blocks back. */
void drain_remains(struct traced_thread *thread);
