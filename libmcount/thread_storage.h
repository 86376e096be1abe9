/*
 * thread_storage: thread-local variables that work without a loader too (arch/thread_table.h).
 *
 * A variable is declared `__thread` and without a value, and is only ever used through
 * of_thread(). Safe in signal handlers.
 */
#pragma once

#include "arch/thread_table.h"

/* Before the first use. `is_loaded` says that a loader has made room for the variables. */
void thread_storage_start(bool is_loaded);

/* From now on. No thread may have written an event yet. */
void thread_storage_use_table(void);

/* Gives the only thread a thread pointer, until the program sets its own. */
void thread_storage_lend_pointer(void);

/* The calling thread's, while the table is in use. */
struct thread_entry *thread_storage_entry(void);

/* The same, or NULL if it has none yet. */
struct thread_entry *thread_storage_known_entry(void);

static inline void *thread_storage_find(void *variable)
{
	if (likely(arch_state_at))
		return variable;

	uint64_t base = (uint64_t)&arch_hook_state;

	/* Else gcc may subtract a GOT entry of TLS, which newer assemblers refuse. */
	__asm__("" : "+r"(base));
	return (void *)((uint64_t)&thread_storage_entry()->state + ((uint64_t)variable - base));
}

#define of_thread(variable) ((__typeof__(&(variable)))thread_storage_find(&(variable)))

static inline struct hook_state *hook_state(void)
{
	return of_thread(arch_hook_state);
}
