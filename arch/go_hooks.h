/*
 * go_hooks: the code that runs between two instructions of a Go function. For libmcount only.
 *
 * Go's runtime walks and moves its stacks, and they may be nearly full. So a hook changes no return
 * address and uses no stack: it jumps to its handler, which jumps back. Its event's word and its
 * serial lie just before the place where it goes on. Only registers that Go keeps free are changed.
 *
 * The fast handlers find the thread's entry through its runtime.m. They leave all that is rare to
 * the callbacks, which run on the thread's system stack. The runtime pre-empts no code that it does
 * not know, so a goroutine stays on its thread during a hook.
 */
#pragma once

#include "arch/runtime.h"

#pragma GCC visibility push(hidden)

/* What precedes the place where a hook goes on. */
struct arch_go_hook_data {
	uint32_t word, serial;
};

/* Where a signal's context keeps these. */
struct arch_go_context {
	uint64_t *pc, *sp, *frame, *continuation;
};

struct arch_go_hooks {
	arch_handler *write, *write_untimed, *count, *skip, *enter_slowly;
	arch_handler *fast_start, *fast_end; /* in this code the stack is as the hook left it */

	/* Registers. */
	uint8_t goroutine, continuation, first_argument;
	uint8_t system_call[4]; /* its number and its first arguments */

	struct arch_go_context (*places_in)(ucontext_t *context);
};

/* NULL on a CPU whose struct arch_cpu has no `go`. */
extern const struct arch_go_hooks *const arch_go_hooks;

/* To be set before any hook runs. */
extern struct arch_go {
	uint64_t id_at;    /* in a runtime.g */
	uint64_t entry_at; /* in a runtime.m: the pointer to its struct thread_entry */
	void (*enter)(struct arch_registers *registers);

	/* A signal's handler wrote events while the one in the entry's spilled[0] was filled. */
	void (*late)(struct arch_registers *registers);
} arch_go;

#pragma GCC visibility pop

_Static_assert(offsetof(struct arch_go, id_at) == GO_ID_AT_AT &&
		       offsetof(struct arch_go, entry_at) == GO_ENTRY_AT_AT &&
		       offsetof(struct arch_go, enter) == GO_ENTER_AT &&
		       offsetof(struct arch_go, late) == GO_LATE_AT,
	       "the assembly's view of this structure");
