/*
 * goroutines: tells the recorder which goroutine a thread runs.
 *
 * Taps in the scheduler note when one runs, parks and ends. A hook that finds another goroutine
 * than was noted puts that right. Code on the system stack runs as goroutine 0: its calls count as
 * those of the goroutine that went there or, between goroutines, as the thread's own.
 */
#pragma once

#include "arch/go_hooks.h"

/* The moment at which a hook runs. */
struct go_moment {
	struct arch_registers *registers;
	const struct arch_hook *hook;
	struct thread_entry *entry;
	const uint64_t *goroutine; /* its runtime.g */
};

/* Before the module of this plan is patched. */
void goroutines_start(const struct plan_go_layout *given);

/* A recorder begins to trace goroutines that have run before. All threads must be stopped. */
void goroutines_forget(void);

/* Finds the thread's entry, and leaves it where the fast handlers look. */
struct thread_entry *goroutines_find_entry(const uint64_t *goroutine);

/* To be called before an event is written. Returns its sp. */
uint64_t goroutines_prepare_event(const struct go_moment *moment, bool is_exit);

/* For TAP_GO_RUNS and the taps that follow it. */
void goroutines_follow_scheduler(const struct go_moment *moment);
