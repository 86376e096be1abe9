#include "libmcount/patch/patcher.h"

#include "libmcount/freestanding.h"

void patcher_fail(struct patcher *patcher, uint32_t id, enum failure_cause cause, long error)
{
	struct plan_failure failure = { patcher->plan->module, id, cause, (int32_t)-error };

	buffer_add(patcher->failures, &failure, sizeof(failure));
}

static bool share_function(const struct plan_patch *a, const struct plan_patch *b)
{
	return a == b || (a->form == FORM_GO && b->form == FORM_GO && a->companion == b->companion);
}

void patcher_give_up(struct patcher *patcher, size_t index, enum failure_cause cause)
{
	const struct plan_patch *patches = patcher->patches, *patch = &patches[index];
	size_t first = index;

	while (first && share_function(&patches[first - 1], patch))
		first--;
	for (size_t i = first; i < patcher->plan->patch_count && share_function(&patches[i], patch);
	     i++)
		patcher->module->states[i].is_skipped = true;
	patcher_fail(patcher, patch->id, cause, 0);
}

void patcher_check_code(struct patcher *patcher)
{
	const struct plan_edit *edit = plan_edits(patcher->plan);

	for (size_t i = 0; i < patcher->plan->patch_count; i++) {
		const struct plan_patch *patch = &patcher->patches[i];
		size_t size = patch->kept + MAX(patch->moved, patch->overwritten);

		if (is_wanted(patcher, i) &&
		    plan_check(code_at(patcher, patch->address), size) != patch->check)
			patcher_give_up(patcher, i, FAILURE_CHANGED);
	}
	for (size_t i = 0; i < patcher->plan->edit_count; i++, edit++)
		if (is_wanted(patcher, edit->patch) &&
		    plan_check(code_at(patcher, edit->address), edit->size) != edit->check)
			patcher_give_up(patcher, edit->patch, FAILURE_CHANGED);
}

struct arch_move patcher_move_of(const struct process_module *module, size_t index)
{
	const struct plan_patch *patch = &plan_patches(module->plan)[index];
	const struct patch_state *state = &module->states[index];

	return (struct arch_move){
		.entry = module->base + patch->address,
		.from = module->base + patch->address + patch->kept,
		.to = module->hooks[index].target,
		.marks = module->marks + state[0].first_mark,
		.mark_count = state[1].first_mark - state[0].first_mark,
	};
}

/* Where the edited instruction, which `original` holds, should lead. */
static uint64_t edit_target(const struct patcher *patcher, const struct plan_edit *edit,
			    const uint8_t *original)
{
	struct arch_instruction old;

	if (!ARCH_HOST.skim(original, edit->size, (uint64_t)code_at(patcher, edit->address), &old))
		return 0;
	if (edit->kind == EDIT_TO_STUB)
		return old.traits & TRAIT_LOADS_POINTER ? stub_of(patcher, edit->patch)
							: stub_entry_of(patcher, edit->patch);

	struct arch_move move = patcher_move_of(patcher->module, edit->patch);

	return arch_moved_address(&move, old.target);
}

uint64_t patcher_redirect(const struct patcher *patcher, const struct plan_edit *edit,
			  uint8_t *code)
{
	uint8_t instruction[ARCH_MAX_INSTRUCTION] = {};
	uint64_t target = is_wanted(patcher, edit->patch) ? edit_target(patcher, edit, code) : 0;

	memcpy(instruction, code, edit->size);
	if (!target ||
	    !ARCH_HOST.redirect(instruction, (uint64_t)code_at(patcher, edit->address),
				edit->island ? (uint64_t)code_at(patcher, edit->island) : target))
		return 0;
	memcpy(code, instruction, edit->size);
	return target;
}
