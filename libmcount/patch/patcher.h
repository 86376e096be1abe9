/* patcher: what the files of libmcount/patch/ share while they carry out one module's plan. */
#pragma once

#include "libmcount/buffer.h"
#include "libmcount/module.h"

struct patcher {
	struct process_module *module;
	const struct plan *plan;
	const struct plan_patch *patches;
	struct buffer *failures; /* struct plan_failure */

	/* While stubs are made. */
	size_t next_edit;  /* the first that may lie in code yet to be moved */
	uint32_t far_from; /* the offset from which functions have far stubs */
};

/* Reports a failure of the function with this id, or of EVERY_PATCH. `error` is negative, or 0. */
void patcher_fail(struct patcher *patcher, uint32_t id, enum failure_cause cause, long error);

/* Skips the patches of one function, and reports that. */
void patcher_give_up(struct patcher *patcher, size_t index, enum failure_cause cause);

/* Gives up each patch whose code, or that of one of its edits, is not what the recorder saw. */
void patcher_check_code(struct patcher *patcher);

/* Rewrites the edit's instruction, of which `code` is a copy. Returns its final target, or 0. */
uint64_t patcher_redirect(const struct patcher *patcher, const struct plan_edit *edit,
			  uint8_t *code);

/* The patch's moved code and its marks, for arch_moved_address(). */
struct arch_move patcher_move_of(const struct process_module *module, size_t index);

static inline bool is_wanted(const struct patcher *patcher, size_t index)
{
	return patcher->module->hooks[index].target && !patcher->module->states[index].is_skipped;
}

static inline uint8_t *code_at(const struct patcher *patcher, uint32_t offset)
{
	return (uint8_t *)(patcher->module->base + offset);
}

static inline uint64_t stub_of(const struct patcher *patcher, size_t index)
{
	return module_stub(patcher->module, index);
}

/* Where a direct branch enters the stub. */
static inline uint64_t stub_entry_of(const struct patcher *patcher, size_t index)
{
	return stub_of(patcher, index) + ARCH_HOST.stub_entry_at;
}
