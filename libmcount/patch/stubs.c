#include "libmcount/patch/stubs.h"

#include "libmcount/blocks.h"
#include "libmcount/code_pages.h"
#include "libmcount/freestanding.h"
#include "libmcount/kernel.h"

static struct arch_decoder decoder;

/* Calls among the moved instructions must reach stubs as well. */
static void redirect_moved_calls(struct patcher *patcher, uint32_t start, uint8_t *code,
				 size_t size)
{
	const struct plan_edit *edits = plan_edits(patcher->plan);

	for (; patcher->next_edit < patcher->plan->edit_count; patcher->next_edit++) {
		const struct plan_edit *edit = &edits[patcher->next_edit];

		if (edit->address >= start + size)
			break;
		if (edit->address >= start && edit->kind == EDIT_TO_STUB)
			patcher_redirect(patcher, edit, code + (edit->address - start));
	}
}

/* A thread may be in moved code when the islands are reverted, so that code must not use them. */
static void bypass_island(const struct patcher *patcher, const struct plan_edit *edit,
			  const struct arch_move *move)
{
	uint64_t at = arch_moved_address(move, (uint64_t)code_at(patcher, edit->address));
	uint64_t end = move->to + move->out_size;
	struct arch_instruction branch;

	for (; at && at < end && ARCH_HOST.skim(move->out + (at - move->to), end - at, at, &branch);
	     at += branch.size)
		if (branch.target == (uint64_t)code_at(patcher, edit->island))
			ARCH_HOST.redirect(move->out + (at - move->to), at,
					   stub_entry_of(patcher, edit->patch));
}

static struct arch_go_move go_hooks_of(const struct arch_hook *hook, uint32_t serial)
{
	const struct plan_patch *patch = hook->patch;

	return (struct arch_go_move){
		.point = patch->point,
		.tail_calls = patch->tail_calls,
		.hooks_exits = patch->flags & PATCH_HOOKS_EXITS,
		.point_pointer = (uint64_t)&hook->handler,
		.exit_pointer = (uint64_t)&hook->exit_handler,
		.point_word = event_word(EVENT_CALL, patch->id),
		.exit_word = event_word(EVENT_RETURN, patch->id),
		.serial = serial,
		.counter = patch->counter,
	};
}

/* Returns how many marks it added. */
static size_t move_prologue(struct patcher *patcher, size_t index, uint32_t serial)
{
	static uint8_t with_pad[2 * UINT8_MAX], moved[ARCH_MOVED_ROOM(ARCH_MAX_MOVED)];
	const struct plan_patch *patch = &patcher->patches[index];
	uint8_t *original = with_pad + patch->kept;
	uint32_t start = patch->address + patch->kept;
	struct arch_move move = patcher_move_of(patcher->module, index);
	const struct plan_edit *edit = plan_edits(patcher->plan) + patcher->next_edit;
	const struct arch_go_move go = go_hooks_of(&patcher->module->hooks[index], serial);

	move.go = patch->form == FORM_GO ? &go : NULL;
	move.code = original;
	move.size = patch->moved;
	move.overwritten = patch->overwritten;
	move.out = moved;
	memcpy(with_pad, code_at(patcher, patch->address), patch->kept + patch->moved);
	redirect_moved_calls(patcher, start, original, patch->moved);

	bool is_moved = ARCH_HOST.move_code(&decoder, &move) && move.out_size <= patch->copy_size;

	for (; is_moved && edit < plan_edits(patcher->plan) + patcher->next_edit; edit++)
		if (edit->island && edit->kind == EDIT_TO_STUB)
			bypass_island(patcher, edit, &move);
	if (!is_moved)
		patcher_give_up(patcher, index, FAILURE_IMMOVABLE);
	else if (move.fakes_call && arch_has_shadow_stack())
		patcher_give_up(patcher, index, FAILURE_SHADOW_STACK);
	else
		memcpy((void *)move.to, moved, move.out_size);
	return move.mark_count;
}

/* What all of a module's stubs jump or call through. It lies just before their code. */
struct stub_pointers {
	arch_handler *decider, *finder;
};

#define offset_in_state(field) ((int32_t)(arch_state_at + offsetof(struct hook_state, field)))

static void write_stubs(struct patcher *patcher, uint32_t first_serial)
{
	struct process_module *module = patcher->module;
	struct stub_pointers *pointers = (struct stub_pointers *)module->code - 1;
	struct arch_stub own = {
		.decider_pointer = (uint64_t)&pointers->decider,
		.finder_pointer = (uint64_t)&pointers->finder,
		.hide_key = (uint64_t)&blocks_pool()->hide_key,
		.counters_at = offset_in_state(counters),
		.hide_limit_at = offset_in_state(hide_limit),
		.plain_below_at = offset_in_state(plain_below),
	};

	*pointers = (struct stub_pointers){ arch_deciding_handler(), arch_find_state };
	for (uint32_t i = 0; i < patcher->plan->patch_count; i++) {
		const struct plan_patch *patch = &patcher->patches[i];
		struct arch_hook *hook = &module->hooks[i];
		uint64_t stub = stub_of(patcher, i);

		module->states[i + 1].first_mark = module->states[i].first_mark;
		if (!hook->target)
			continue;
		own.serial = first_serial + i;
		own.handler_pointer = (uint64_t)&hook->handler;
		own.kept = code_at(patcher, patch->address);
		own.kept_size = patch->kept;
		own.parts = stub_parts_of(patch);
		own.copy_size = patch->copy_size;
		own.counted_flag = (uint64_t)&module->is_counted[i];
		own.counter = patch->counter;
		if (patch->form != FORM_GO)
			stub_write(ARCH_HOST.generate_stub, stub_shape_of(patch), &own,
				   (uint8_t *)stub, stub);
		if (patch->moved && is_wanted(patcher, i))
			module->states[i + 1].first_mark +=
				(uint32_t)move_prologue(patcher, i, own.serial);

		/* An earlier copy may call the stub of a function that has since been given up. */
		module->states[i].is_broken = module->states[i].is_skipped;
		if (!patch->moved || module->states[i].is_broken)
			ARCH_HOST.write_forwarder(
				(uint8_t *)hook->target, hook->target,
				(uint64_t)code_at(patcher, plan_destination(patch)),
				patch->form == FORM_IMPORT);
	}
}

static size_t room_for(const struct plan_patch *patch)
{
	return patch->copy_size
		       ? align_up(stub_offset_of(stub_shape_of(patch), LABEL_END, patch->copy_size),
				  ARCH_MOVED_ALIGNMENT)
		       : 0;
}

/* Imports count as near, for the PLT comes first. */
static bool is_far(const struct patcher *patcher, const struct plan_patch *patch)
{
	return plan_destination(patch) >= patcher->far_from && patch->form != FORM_IMPORT;
}

static size_t area_size(const struct patcher *patcher, bool far)
{
	size_t size = 1;

	for (size_t i = 0; i < patcher->plan->patch_count; i++)
		size += is_far(patcher, &patcher->patches[i]) == far
				? room_for(&patcher->patches[i])
				: 0;
	return align_up(size, kernel_page_size());
}

/* Returns the near area, with `data_size` bytes before it, or NULL. */
static void *find_areas(struct patcher *patcher, size_t data_size)
{
	struct process_module *module = patcher->module;
	const struct code_span whole = { module->base, module->base + patcher->plan->extent };
	const struct plan_range *range = plan_ranges(patcher->plan);
	struct code_span code = { whole.end, whole.start };

	for (size_t i = 0; i < patcher->plan->range_count; i++, range++)
		code = (struct code_span){ MIN(code.start, module->base + range->start),
					   MAX(code.end, module->base + range->end) };
	patcher->far_from = UINT32_MAX;

	void *pages = code_pages_near(code, whole, data_size + area_size(patcher, false));
	struct code_span upper = { code.start + (code.end - code.start) / 2, code.end };

	if (pages || code.end - code.start < ARCH_JUMP_REACH / 2)
		return pages;
	patcher->far_from = (uint32_t)(upper.start - module->base);
	code.end = upper.start;
	module->far_code_size = area_size(patcher, true);
	module->far_code = code_pages_near(upper, whole, module->far_code_size);
	if (!module->far_code)
		return NULL;
	return code_pages_near(code, whole, data_size + area_size(patcher, false));
}

static void fill_hooks(struct patcher *patcher)
{
	struct process_module *module = patcher->module;
	uint32_t used[2] = {};

	for (size_t i = 0; i < patcher->plan->patch_count; i++) {
		const struct plan_patch *patch = &patcher->patches[i];
		struct patch_state *state = &module->states[i];

		state->is_far = is_far(patcher, patch);
		state->stub = used[state->is_far];
		used[state->is_far] += (uint32_t)room_for(patch);
		module->hooks[i] = (struct arch_hook){
			.target = patch->copy_size ? stub_of(patcher, i) +
							     stub_first_size(stub_shape_of(patch))
						   : 0,
			.patch = patch,
			.module = module,
		};
	}
}

/* The hooks, and all else that stubs read or that describes them, lie in writable pages just before
 * the code. */
bool stubs_make(struct patcher *patcher)
{
	struct process_module *module = patcher->module;
	size_t count = patcher->plan->patch_count, mark_room = 0;

	for (size_t i = 0; i < count; i++)
		mark_room += ARCH_MARKS_ROOM(patcher->patches[i].moved);

	size_t data_size = align_up(
		count * sizeof(*module->hooks) + (count + 1) * sizeof(*module->states) +
			mark_room * sizeof(*module->marks) + count + sizeof(struct stub_pointers),
		kernel_page_size());

	if (!module_can_number_hooks(module)) {
		patcher_fail(patcher, EVERY_PATCH, FAILURE_TOO_MANY, 0);
		return false;
	}
	if (decoder.instruction || ARCH_HOST.open_decoder(&decoder))
		module->hooks = find_areas(patcher, data_size);
	if (!module->hooks) {
		patcher_fail(patcher, EVERY_PATCH, FAILURE_NO_ROOM, 0);
		return false;
	}
	module->states = (struct patch_state *)(module->hooks + count);
	module->marks = (struct arch_mark *)(module->states + count + 1);
	module->is_counted = (bool *)(module->marks + mark_room);
	module->code = (uint8_t *)module->hooks + data_size;
	fill_hooks(patcher);
	patcher_check_code(patcher);
	write_stubs(patcher, module_number_hooks(module));

	size_t code_size = area_size(patcher, false);
	long error = code_pages_seal(module->code, code_size);

	if (!error && module->far_code)
		error = code_pages_seal(module->far_code, module->far_code_size);
	if (error)
		patcher_fail(patcher, EVERY_PATCH, FAILURE_NOT_EXECUTABLE, error);
	else
		shared_store(&module->code_size, code_size);
	return !error;
}
