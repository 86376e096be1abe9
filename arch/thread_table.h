/*
 * thread_table: how the traced path finds the calling thread's state. For libmcount only.
 *
 * The state is thread-local where a loader has given libmcount room for that. Elsewhere it is in a
 * table, by the thread pointer. libc hands that pointer on to later threads, so an entry also has
 * to match the id that libc keeps near it. libmcount/thread_storage.h fills the table.
 */
#pragma once

#include "arch/layout.h"
#include "utils/base.h"

#pragma GCC visibility push(hidden)

/* What a thread's stubs and handlers read. Zero leaves every call to the callbacks. */
struct hook_state {
	volatile uint64_t *cursor; /* where its next event goes */
	void *volatile counters;   /* see COUNTER_PAGES_AT */
	/* A call is hidden if this, plus the pool's key, less its sp, lies below HIDDEN_RANGE. */
	volatile uint64_t hide_limit;
	volatile uint64_t plain_below; /* a call below this sp changes no scope */
	volatile uint64_t scope_sp;    /* nor does a return below this one */
};

extern __thread struct hook_state arch_hook_state;

/* The offset of arch_hook_state from the thread pointer, or 0 while the table is in use. */
extern int64_t arch_state_at;

/* The offset from the thread pointer of libc's copy of the thread's id, or 0 if it is unknown. */
extern int64_t arch_id_at;

/* Every thread-local variable has a copy in an entry, at its own distance from `state`. */
#define THREAD_LOCAL_ROOM (ENTRY_STATE_AT - 128)

struct thread_entry {
	uint64_t pointer;
	struct thread_entry *next;
	uint32_t id_word; /* what lay at arch_id_at */
	uint32_t tid;

	/* For the hooks in Go's code (arch/go_hooks.h). */
	volatile uint64_t goroutine; /* whose events the fast handlers may write, or 0 */
	uint64_t spilled[3];
	uint64_t noted_goroutine; /* the one that the recorder takes to be running, or 0 */
	const struct arch_registers *volatile hooked; /* while a callback runs: its hook's */
	bool is_recovering, has_system_frames;

	_Alignas(128) uint8_t below[THREAD_LOCAL_ROOM];
	struct hook_state state;
	uint8_t above[THREAD_LOCAL_ROOM];
};

/*
 * The compare-and-swap that adds an entry pairs with the acquire load in thread_storage.c, and with
 * the handlers' plain load, on whose value the addresses of their later loads depend.
 */
extern struct thread_entry *arch_thread_buckets[THREAD_BUCKETS];

static inline struct thread_entry **arch_thread_bucket(uint64_t pointer)
{
	return &arch_thread_buckets[(pointer + (pointer >> 9)) >> 12 & (THREAD_BUCKETS - 1)];
}

/* For stubs: puts the address of the thread's state, or of a state of zeros, in a register. */
void arch_find_state(void);

/* For a program that has yet to set one. */
void arch_set_thread_pointer(void *pointer);

#pragma GCC visibility pop

_Static_assert(offsetof(struct thread_entry, next) == ENTRY_NEXT_AT &&
		       offsetof(struct thread_entry, id_word) == ENTRY_ID_WORD_AT &&
		       offsetof(struct thread_entry, goroutine) == ENTRY_GOROUTINE_AT &&
		       offsetof(struct thread_entry, spilled) == ENTRY_SPILLED_AT &&
		       offsetof(struct thread_entry, state) == ENTRY_STATE_AT &&
		       offsetof(struct hook_state, counters) == STATE_COUNTERS_AT &&
		       offsetof(struct hook_state, scope_sp) == STATE_SCOPE_SP_AT,
	       "the assembly's view of these structures");
