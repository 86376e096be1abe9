/*
 * goroutines: gives each goroutine of a Go program a task of its own, whichever threads it runs on.
 *
 * A thread's events go to the goroutine that its latest note has named. One goroutine's events may
 * lie in several threads' blocks, so the notes that it runs must be taken in the order of their
 * time, each after all earlier events (recorder/events/rounds.c).
 */
#pragma once

#include "recorder/events/tracees.h"

/* For NOTE_GOROUTINE_RUNS and the notes that follow it in enum event_note. */
void goroutines_take_note(struct traced_thread *thread, enum event_note note, uint64_t sp,
			  const struct payload *payload);

/* Whether a record of the kernel's says anything of the task that the thread's events go to. */
bool goroutines_want_from_kernel(const struct traced_thread *thread, const struct record *record);

/* Has the sinks pass on what they hold. */
void goroutines_flush(struct traced_process *process);

/* As nesting_suspend_all(). The second starts their filters anew, and opens the frames again. */
void goroutines_suspend(struct traced_process *process, uint64_t time);
void goroutines_reopen(struct traced_process *process);

void goroutines_end_thread(struct traced_thread *thread);

/* After its last thread has ended. */
void goroutines_end_process(struct traced_process *process, uint64_t now);
