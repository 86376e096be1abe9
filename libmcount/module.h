/*
 * module: a loaded file, its plan, and the code that was made for it.
 *
 * Only the thread that loads modules changes the list. It only grows, so any thread may search it
 * at any time. An unloaded module keeps its stubs, which serve again if the same file comes back at
 * the same address. The entry of a module without stubs is reused at any address.
 */
#pragma once

#include "arch/runtime.h"
#include "arch/stub.h"
#include "wire/order.h"

/* What has become of one patch of the plan. */
struct patch_state {
	uint32_t stub;       /* its offset in its area */
	uint32_t first_mark; /* its marks end where the next patch's begin */
	bool is_far;         /* its area is `far_code` */
	bool is_broken;      /* it has no copy of the moved code, so it is always skipped */
	bool is_skipped;     /* since the module was last prepared */
	bool was_left; /* its jump stayed at a withdrawal, so its id is an earlier recording's */
};

struct process_module {
	struct process_module *next;
	const struct plan *plan;
	uint64_t bias;
	uint64_t base; /* what the plan's offsets count from */
	uint64_t dynamic;

	/* Its release store, after those three, pairs with the load in modules_find_origin(). */
	bool is_loaded;
	bool is_listed;   /* the loader's lists still have it */
	bool is_deferred; /* the recorder did not answer in time, so it has no plan yet */
	bool is_changed;  /* its code has `changes` */

	/* A hook and a state for each patch. Each stub is followed by the code that it leads to. */
	struct arch_hook *hooks;
	struct patch_state *states;
	struct arch_mark *marks;
	volatile bool *is_counted; /* for each patch; its stub reads this */
	uint8_t *code;
	size_t code_size;  /* its release store comes last, and pairs with holds_stub()'s load */
	uint8_t *far_code; /* for the upper half of more code than a jump can span */
	size_t far_code_size;
	struct code_change *changes;
	size_t change_count;
};

static inline uint64_t module_stub(const struct process_module *module, size_t index)
{
	const struct patch_state *state = &module->states[index];

	return (uint64_t)(state->is_far ? module->far_code : module->code) + state->stub;
}

static inline unsigned stub_parts_of(const struct plan_patch *patch)
{
	return patch->stub_parts | (patch->stub_parts && !arch_state_at ? STUB_USES_TABLE : 0);
}

/* Measured when it is first asked for, which is while a module's stubs are made. */
struct arch_stub_shape *stub_shape_of(const struct plan_patch *patch);

static inline bool hook_is_counted(const struct arch_hook *hook)
{
	return hook->module->is_counted[hook - hook->module->hooks];
}

arch_handler *hook_skipping_handler(const struct arch_hook *hook);

struct process_module *modules_first(void);
void modules_add(struct process_module *module);

/* On some CPUs, signal handlers return into the vDSO. */
void modules_note_vdso(uint64_t address);
void modules_find_vdso(uint64_t *start, uint64_t *end);

bool module_can_number_hooks(const struct process_module *module);

/* Gives the module's hooks their serials, and returns the first. */
uint32_t module_number_hooks(struct process_module *module);

static inline const struct arch_hook *hook_of_serial(uint32_t serial)
{
	return &arch_hook_pages[serial >> HOOK_PAGE_SHIFT][serial % (1 << HOOK_PAGE_SHIFT)];
}

static inline struct capture_code hook_program(const struct arch_hook *hook, bool of_return)
{
	if (!hook->patch->programs)
		return (struct capture_code){};

	const struct plan_programs *programs =
		(const void *)(plan_program_bytes(hook->module->plan) + hook->patch->programs - 1);
	const uint8_t *entry = (const uint8_t *)(programs + 1);

	if (of_return)
		return (struct capture_code){ entry + align_up(programs->entry_size, 8),
					      programs->return_size };
	return (struct capture_code){ entry, programs->entry_size };
}

/* From now on every function runs untraced. Taps go on, for slots may still be on stacks. */
void modules_turn_off(void);
void module_turn_on(struct process_module *module);

/* Ends PATCH_DORMANT. These two are safe in signal handlers. */
void modules_wake(void);
void modules_follow_culls(const struct pool *pool);

/* The last patch that starts at or before `address`, or NULL. */
const struct plan_patch *module_patch_before(const struct process_module *module, uint64_t address);

/* False if the address is in code that no module accounts for, or that is foreign. */
bool modules_find_origin(uint64_t return_address, enum arch_origin *origin);

/* Which instruction of the program an address in our stubs stands for. False if it is not there. */
bool modules_find_original(uint64_t pc, uint64_t *original, unsigned *pushed);

void module_note_own_image(void);
bool is_own_address(uint64_t address);
