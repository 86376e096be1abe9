/*
 * runtime: the code that runs between two instructions of the traced program. For libmcount only.
 *
 * A stub leads to its hook's handler. The fast handler finds the site for the pair of return
 * address and hook, writes an event and goes on to the site's slot, which calls the function and
 * writes another event after it. Whatever is rare, it leaves to the callbacks.
 * Every register and the flags are preserved.
 */
#pragma once

#include <link.h>
#include <ucontext.h>

#include "arch/arch.h"
#include "arch/frame_table.h"
#include "arch/thread_table.h"
#include "wire/capture.h"
#include "wire/plan.h"
#include "wire/pool.h"

#pragma GCC visibility push(hidden)

/* Before anything is patched. */
void arch_start(void);

/* Hooks. A stub's serial is a page number, then 16 bits of index. */

struct arch_hook;

typedef void arch_handler(void); /* never called from C */

arch_handler arch_enter;        /* writes the events */
arch_handler arch_enter_slowly; /* goes straight to the callback */

/* arch_enter, or a faster one that heeds arch_is_untimed. */
arch_handler *arch_plain_handler(void);

/* For TAP_PROFILER: arch_enter_slowly, or a faster one. */
arch_handler *arch_profiler_handler(const struct arch_hook *hook);

/* Only runs the function. `own` is its stub's LABEL_SKIP, if this CPU's stubs have one. */
arch_handler *arch_skipping_handler(uint64_t own);

/* arch_enter_slowly, or a faster one that asks the callback `decide` first. */
arch_handler *arch_deciding_handler(void);

/* Events need no time, so the fast handlers may skip the clock. */
extern bool arch_is_untimed;

struct arch_hook {
	arch_handler *handler;
	uint64_t target; /* runs the function; 0 if it could not be patched */
	const struct plan_patch *patch;
	struct process_module *module;
	uint64_t entry_recipe; /* this and the next are the CPU's own; see below */
	union {
		uint64_t return_recipe;
		arch_handler *exit_handler; /* with FORM_GO */
	};
	arch_handler
		*writer; /* writes the events. It is `handler`, unless that must decide first */
};

/*
 * For a traced function with a program of wire/capture.h. A program that only copies registers may
 * become a recipe, which a fast handler follows. Returns the hook's handler.
 */
arch_handler *arch_prepare_capture(struct arch_hook *hook, struct capture_code at_entry,
				   struct capture_code at_return);

#define HOOK_PAGE_SHIFT 16
/* Each module with stubs takes a page, and two of the 65,530 mappings that a process may have. */
#define HOOK_PAGES 4096

extern struct arch_hook *arch_hook_pages[HOOK_PAGES];

/* Sites, and the slot that belongs to each. Site 0 is never used. */

struct arch_site {
	uint64_t return_address;
	uint64_t target;
	uint32_t return_word; /* a slot pushes this and the next as one word */
	uint32_t serial;
	uint32_t call_word;
	uint32_t link; /* the offset of the next site in the bucket, plus the slot's rank */
};

/* A slot that returns into another slot has a lower rank, which gives its frame its own CFA. */
#define SITE_RANK_MASK 7U
#define SITE_TOP_RANK 6U

/*
 * Offsets into arch_sites. The compare-and-swap in sites_add() publishes a site and its slot. It
 * pairs with the acquire load in sites_find(), and with the fast handlers' plain load, on whose
 * value the addresses of their later loads depend.
 */
extern uint32_t arch_buckets[SITE_BUCKETS];
extern struct arch_site arch_sites[SITE_COUNT];
extern uint8_t arch_slots[SITE_COUNT][SLOT_SIZE];

static inline uint32_t *arch_bucket(uint64_t return_address, uint32_t serial)
{
	return &arch_buckets[(return_address + serial * 8) % SITE_BUCKETS];
}

bool arch_can_unwind_slots(void);

/* How far the caller's sp lies above that of a thread at this offset in a slot. */
unsigned arch_slot_pushed(unsigned offset);

/* The address in a site's slot to which its function returns. */
uint64_t arch_slot_return_address(const struct arch_site *site);

/* Writes at `out` the code that belongs in arch_slots[index]. */
void arch_write_slot(uint8_t *out, size_t index);

/* The pool's `short_ticks`, for returns with RETURN_MAY_RETRACT. */
extern const volatile uint64_t *arch_short_ticks;

extern struct arch_callbacks {
	/* Returns where to go on: a slot, or code that behaves as the function. */
	uint64_t (*enter)(struct arch_registers *registers, uint32_t serial);
	void (*leave)(struct arch_registers *registers, uint32_t serial, uint32_t word);
	/* A signal handler wrote events while this one was being filled. */
	void (*late)(const struct event *event);

	/*
	 * These two run with only the scratch registers saved, and the direction flag as it was.
	 * The first returns the handler to go on with.
	 */
	arch_handler *(*decide)(uint64_t sp, uint64_t return_address, uint32_t serial);
	void (*end_scope)(uint64_t sp);
} arch_callbacks;

/* A stub with serial 0, and a function that does nothing: for measuring the cost of a call. */
void arch_sample_stub(void);
void arch_sample_function(void);

/* For code that may use vector registers. */
void arch_call_preserving_vectors(void (*function)(void));

bool arch_has_shadow_stack(void);

/* Without libc. Returns 0 or a negative errno. */
long arch_set_signal_handler(int number, void (*handler)(int));

/* The code to which a handler must return, for SA_RESTORER; or 0 if the kernel supplies it. */
uint64_t arch_signal_restorer(void);

/* Copies the ARCH_SAMPLED_COUNT registers that unwinding needs, by DWARF number. */
void arch_context_registers(const ucontext_t *context, uint64_t *out);

/* The address of the thread's last bad access, which a later signal's context still has. */
bool arch_context_last_fault(const ucontext_t *context, uint64_t *address);

/*
 * What libc's setjmp() has saved for a known sp, in arch_start(). It stays zero on a CPU whose
 * libcs keep their guard near the thread pointer (struct plan_jump_buffer).
 */
extern struct arch_jump_sample {
	uint64_t sp;
	uint64_t words[32];
} arch_jump_sample;

/* The sp of a call made at the place to which a switch of context leads. */
uint64_t arch_context_sp(const ucontext_t *context);

/* Where a signal's frame keeps these, for an unwinder that has reached that frame at `sp`. */
struct arch_signal_place {
	uint64_t *sp, *pc; /* they follow each other */
};

struct arch_signal_place arch_signal_place(uint64_t sp);

/*
 * Where the context returns to, or 0. No call precedes that address if the context has yet to run.
 */
uint64_t arch_context_pc(const ucontext_t *context);

/*
 * Describes the instruction at `pc` as a frame that was called from `original`, which is
 * interrupted, and that holds `pushed` bytes. Returns the FDE.
 */
const void *arch_describe_frame(struct arch_frame_table *table, uint64_t pc, uint64_t original,
				unsigned pushed);

#pragma GCC visibility pop

_Static_assert(sizeof(struct arch_site) == SLOT_SIZE && sizeof(struct arch_hook) == HOOK_SIZE &&
		       offsetof(struct arch_hook, target) == HOOK_TARGET_AT &&
		       offsetof(struct arch_hook, entry_recipe) == HOOK_ENTRY_RECIPE_AT &&
		       offsetof(struct arch_hook, return_recipe) == HOOK_RETURN_RECIPE_AT &&
		       offsetof(struct arch_site, target) == SITE_TARGET_AT &&
		       offsetof(struct arch_site, return_word) == SITE_RETURN_WORD_AT &&
		       offsetof(struct arch_site, serial) == SITE_SERIAL_AT &&
		       offsetof(struct arch_site, call_word) == SITE_CALL_WORD_AT &&
		       offsetof(struct arch_site, link) == SITE_LINK_AT &&
		       offsetof(struct arch_callbacks, leave) == CALLBACK_LEAVE_AT &&
		       offsetof(struct arch_callbacks, decide) == CALLBACK_DECIDE_AT &&
		       offsetof(struct arch_callbacks, end_scope) == CALLBACK_END_SCOPE_AT &&
		       offsetof(struct arch_callbacks, late) == CALLBACK_LATE_AT,
	       "the assembly's view of these structures");
