#include "libmcount/patch/changes.h"

#include "libmcount/freestanding.h"
#include "libmcount/own_frames.h"

static struct code_change *add_change(const struct patcher *patcher, uint32_t offset, size_t size,
				      enum change_stage stage)
{
	struct code_change *change = &patcher->module->changes[patcher->module->change_count++];

	*change = (struct code_change){ (uint64_t)code_at(patcher, offset), .size = (uint8_t)size,
					stage };
	memcpy(change->before, code_at(patcher, offset), size);
	return change;
}

static void add_jump(const struct patcher *patcher, uint32_t offset, uint64_t target,
		     bool is_island, enum change_stage stage)
{
	struct code_change *change = add_change(patcher, offset, ARCH_HOST.jump_size, stage);

	ARCH_HOST.write_jump(change->after, change->address, target);
	change->island_jump = is_island ? (int32_t)(target - change->address) : 0;
}

/* Whether a function's jump overwrites the instruction. Its moved copy is redirected instead. */
static bool lies_under_jump(const struct patcher *patcher, const struct plan_edit *edit)
{
	const struct plan_patch *patch =
		module_patch_before(patcher->module, (uint64_t)code_at(patcher, edit->address));

	return patch && patch->moved && is_wanted(patcher, (size_t)(patch - patcher->patches)) &&
	       edit->address - patch->address - patch->kept < patch->overwritten;
}

/*
 * Whether the edit's island lies in the bytes that the function's own patch overwrites. The island,
 * the function's jump and the edited branch then each break the code without the other two. So they
 * share a stage, and in a running process they must share a page, which is written in one step.
 */
static bool has_inner_island(const struct patcher *patcher, const struct plan_edit *edit)
{
	const struct plan_patch *patch = &patcher->patches[edit->patch];

	return edit->island && edit->island - patch->address - patch->kept < patch->overwritten;
}

static bool spans_pages(const struct patcher *patcher, const struct plan_edit *edit)
{
	uint32_t start = MIN(patcher->patches[edit->patch].address, edit->address);
	uint32_t end = MAX(edit->island + ARCH_HOST.jump_size, edit->address + edit->size);

	return start / ARCH_PAGE_SIZE != (end - 1) / ARCH_PAGE_SIZE;
}

/*
 * Whether a call among the moved instructions returns into them. Any stack may hold that return
 * address, also one that no thread is on.
 */
static bool returns_into_window(const struct patcher *patcher, const struct plan_patch *patch)
{
	const uint8_t *code = code_at(patcher, patch->address + patch->kept);
	struct arch_instruction instruction;

	for (size_t at = 0;
	     at < patch->moved &&
	     ARCH_HOST.skim(code + at, patch->moved - at, (uint64_t)code + at, &instruction);) {
		at += instruction.size;
		if (arch_flow_is_call(instruction.flow) &&
		    at < MAX(patch->moved, patch->overwritten))
			return true;
	}
	return false;
}

void changes_skip_unsafe(struct patcher *patcher)
{
	const struct plan_edit *edit = plan_edits(patcher->plan);

	for (size_t i = 0; i < patcher->plan->patch_count; i++)
		if (is_wanted(patcher, i) && returns_into_window(patcher, &patcher->patches[i]))
			patcher_give_up(patcher, i, FAILURE_IN_USE);
	for (size_t i = 0; i < patcher->plan->edit_count; i++, edit++)
		if (is_wanted(patcher, edit->patch) && has_inner_island(patcher, edit) &&
		    spans_pages(patcher, edit))
			patcher_give_up(patcher, edit->patch, FAILURE_SPANS_PAGES);
}

static void list_edit(const struct patcher *patcher, const struct plan_edit *edit)
{
	bool is_inner = has_inner_island(patcher, edit);
	struct code_change *change = add_change(patcher, edit->address, edit->size,
						is_inner ? STAGE_ENTRY : STAGE_BRANCH);
	uint64_t target =
		patcher_redirect(patcher, edit, memcpy(change->after, change->before, edit->size));

	if (!target || lies_under_jump(patcher, edit))
		patcher->module->change_count--;
	if (target && edit->island)
		add_jump(patcher, edit->island, target, true,
			 is_inner ? STAGE_ENTRY : STAGE_ISLAND);
}

static void add_hop(const struct patcher *patcher, size_t index, enum change_stage of_island)
{
	const struct plan_patch *patch = &patcher->patches[index];

	add_jump(patcher, patch->island, stub_entry_of(patcher, index), true, of_island);

	struct code_change *hop =
		add_change(patcher, patch->address + patch->kept, ARCH_HOST.hop_size, STAGE_ENTRY);

	ARCH_HOST.write_hop(hop->after, hop->address, (uint64_t)code_at(patcher, patch->island));
}

/* In Go's code, the jump that makes room for an island comes before that. */
static void list_entry(const struct patcher *patcher, size_t index)
{
	const struct plan_patch *patch = &patcher->patches[index];
	bool is_go = patch->form == FORM_GO;
	bool guards_others = patch->tap == TAP_GO_SIGNAL || patch->tap == TAP_GO_PREEMPTION_ENDS;

	if (patch->form == FORM_HOP || (is_go && patch->island))
		return add_hop(patcher, index, is_go ? STAGE_BRANCH : STAGE_ISLAND);
	add_jump(patcher, patch->address + patch->kept, stub_entry_of(patcher, index), false,
		 guards_others ? STAGE_GUARD
		 : is_go       ? STAGE_ISLAND
			       : STAGE_ENTRY);
}

static void set_owner(const struct patcher *patcher, size_t first_change, size_t patch)
{
	for (size_t i = first_change; i < patcher->module->change_count; i++)
		patcher->module->changes[i].id = patcher->patches[patch].id;
}

bool changes_list(struct patcher *patcher)
{
	const struct plan *plan = patcher->plan;
	struct process_module *module = patcher->module;

	/* A patch or an edit takes two changes at most: its own, and an island. */
	if (!module->changes)
		module->changes = malloc(2 * ((size_t)plan->patch_count + plan->edit_count) *
					 sizeof(*module->changes));
	if (!module->changes) {
		patcher_fail(patcher, EVERY_PATCH, FAILURE_NO_ROOM, 0);
		return false;
	}
	for (size_t i = 0; i < plan->edit_count; i++) {
		size_t first = module->change_count;

		list_edit(patcher, &plan_edits(plan)[i]);
		set_owner(patcher, first, plan_edits(plan)[i].patch);
	}
	for (size_t i = 0; i < plan->patch_count; i++) {
		size_t first = module->change_count;

		if (is_wanted(patcher, i) && patcher->patches[i].moved)
			list_entry(patcher, i);
		set_owner(patcher, first, i);
	}
	return true;
}

static bool is_needed_for_slots(enum tap tap)
{
	if (tap == TAP_FIND_FDE || tap == TAP_FIND_OBJECT || tap == TAP_LIST_MODULES)
		return !own_frames_are_known_to_loader();
	return tap == TAP_STEP_GNU || tap == TAP_STEP_LLVM || tap == TAP_SANITIZER_UNWIND ||
	       tap == TAP_SANITIZER_WALK;
}

/* Slots stay on stacks after a withdrawal, and some stack walks fail at one without their taps. */
static bool must_stay(const struct process_module *module, const struct plan_patch *patch)
{
	const struct plan_edit *edits = plan_edits(module->plan);

	if (patch->form != FORM_JUMP || !is_needed_for_slots(patch->tap))
		return false;
	for (size_t i = 0; i < module->plan->edit_count; i++)
		if (&plan_patches(module->plan)[edits[i].patch] == patch)
			return false;
	return true;
}

void changes_list_withdrawals(struct process_module *module, struct buffer *changes)
{
	for (size_t i = 0; i < module->change_count; i++) {
		const struct code_change *change = &module->changes[i];
		const struct plan_patch *patch = module_patch_before(module, change->address);

		if (patch && change->address == module->base + patch->address + patch->kept &&
		    must_stay(module, patch))
			module->states[patch - plan_patches(module->plan)].was_left = true;
		else
			buffer_add(changes, change, sizeof(*change));
	}
}

void changes_list_unpatching(const struct process_module *module, const uint32_t *ids, size_t count,
			     struct buffer *changes)
{
	for (size_t i = 0; i < module->change_count; i++)
		for (size_t k = 0; k < count; k++)
			if (module->changes[i].id == ids[k])
				buffer_add(changes, &module->changes[i], sizeof(*module->changes));
}

void changes_list_moves(const struct process_module *module, struct buffer *moves)
{
	for (size_t i = 0; module->change_count && i < module->plan->patch_count; i++) {
		const struct plan_patch *patch = &plan_patches(module->plan)[i];
		struct arch_move move = patcher_move_of(module, i);

		for (size_t at = 0; !module->states[i].is_skipped && at < patch->moved; at++) {
			struct code_move pair = { move.from + at,
						  arch_moved_address(&move, move.from + at) };

			if (pair.to)
				buffer_add(moves, &pair, sizeof(pair));
		}
	}
}
