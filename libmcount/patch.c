#include "libmcount/patch.h"

#include "libmcount/code_pages.h"
#include "libmcount/freestanding.h"
#include "libmcount/kernel.h"

struct patcher {
	struct module *module;
	const struct plan *plan;
	const struct plan_patch *patches;
	struct message *failures;
	size_t next_edit; /* the first that may lie in code yet to be moved */
};

static struct arch_decoder decoder;

static void fail(struct patcher *patcher, uint32_t id, enum failure_cause cause, long error)
{
	struct plan_failure failure = { patcher->plan->module, id, cause, (int32_t)-error };

	message_add(patcher->failures, &failure, sizeof(failure));
}

static void give_up(struct patcher *patcher, size_t index, enum failure_cause cause)
{
	patcher->module->hooks[index].target = 0;
	fail(patcher, patcher->patches[index].id, cause, 0);
}

static uint8_t *code_at(const struct patcher *patcher, uint32_t offset)
{
	return (uint8_t *)(patcher->module->base + offset);
}

static uint64_t stub_of(const struct patcher *patcher, size_t index)
{
	return (uint64_t)patcher->module->code + patcher->module->pieces[index].stub;
}

/* Gives up each patch whose code, or that of one of its edits, is not what the recorder saw. */
static void check_code(struct patcher *patcher)
{
	const struct plan_edit *edit = plan_edits(patcher->plan);
	const struct arch_hook *hooks = patcher->module->hooks;

	for (size_t i = 0; i < patcher->plan->patch_count; i++) {
		const struct plan_patch *patch = &patcher->patches[i];
		size_t size = patch->kept + MAX(patch->moved, patch->overwritten);

		if (hooks[i].target &&
		    plan_check(code_at(patcher, patch->address), size) != patch->check)
			give_up(patcher, i, FAILURE_CHANGED);
	}
	for (size_t i = 0; i < patcher->plan->edit_count; i++, edit++)
		if (hooks[edit->patch].target &&
		    plan_check(code_at(patcher, edit->address), edit->size) != edit->check)
			give_up(patcher, edit->patch, FAILURE_CHANGED);
}

/* Where the edited instruction, which `original` holds, should lead. */
static uint64_t edit_target(const struct patcher *patcher, const struct plan_edit *edit,
			    const uint8_t *original)
{
	const struct module *module = patcher->module;
	const struct plan_patch *patch = &patcher->patches[edit->patch];
	const struct module_piece *piece = &module->pieces[edit->patch];
	uint64_t stub = stub_of(patcher, edit->patch);
	struct arch_instruction old;

	if (!arch_skim(original, edit->size, (uint64_t)code_at(patcher, edit->address), &old))
		return 0;
	if (edit->kind == EDIT_TO_STUB)
		return old.traits & TRAIT_LOADS_POINTER ? stub : arch_stub_entry(stub);

	struct arch_move move = {
		.entry = (uint64_t)code_at(patcher, patch->address),
		.from = (uint64_t)code_at(patcher, patch->address + patch->kept),
		.to = stub + ARCH_STUB_SIZE,
		.marks = module->marks + piece[0].first_mark,
		.mark_count = piece[1].first_mark - piece[0].first_mark,
	};

	return arch_moved_address(&move, old.target);
}

/* Rewrites the edit's instruction, which `code` holds. Returns its final target, or 0. */
static uint64_t redirect(const struct patcher *patcher, const struct plan_edit *edit, uint8_t *code)
{
	uint8_t instruction[ARCH_MAX_INSTRUCTION] = {};
	uint64_t target =
		patcher->module->hooks[edit->patch].target ? edit_target(patcher, edit, code) : 0;

	memcpy(instruction, code, edit->size);
	if (!target ||
	    !arch_redirect(instruction, (uint64_t)code_at(patcher, edit->address),
			   edit->island ? (uint64_t)code_at(patcher, edit->island) : target))
		return 0;
	memcpy(code, instruction, edit->size);
	return target;
}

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
			redirect(patcher, edit, code + (edit->address - start));
	}
}

/* Returns how many marks it added. */
static size_t move_prologue(struct patcher *patcher, size_t index)
{
	static uint8_t original[ARCH_MAX_MOVED], moved[ARCH_MOVED_ROOM(ARCH_MAX_MOVED)];
	const struct plan_patch *patch = &patcher->patches[index];
	struct module *module = patcher->module;
	uint32_t start = patch->address + patch->kept;
	struct arch_move move = {
		.code = memcpy(original, code_at(patcher, start), patch->moved),
		.entry = (uint64_t)code_at(patcher, patch->address),
		.from = (uint64_t)code_at(patcher, start),
		.to = module->hooks[index].target,
		.size = patch->moved,
		.overwritten = patch->overwritten,
		.out = moved,
		.marks = module->marks + module->pieces[index].first_mark,
	};

	redirect_moved_calls(patcher, start, original, patch->moved);
	if (!arch_move_code(&decoder, &move) || move.out_size > patch->copy_size)
		give_up(patcher, index, FAILURE_IMMOVABLE);
	else if (move.fakes_call && arch_has_shadow_stack())
		give_up(patcher, index, FAILURE_SHADOW_STACK);
	else
		memcpy((void *)move.to, moved, move.out_size);
	return move.mark_count;
}

static void write_stubs(struct patcher *patcher, uint32_t first_serial)
{
	struct module *module = patcher->module;

	for (uint32_t i = 0; i < patcher->plan->patch_count; i++) {
		const struct plan_patch *patch = &patcher->patches[i];
		struct arch_hook *hook = &module->hooks[i];
		uint64_t stub = stub_of(patcher, i);

		module->pieces[i + 1].first_mark = module->pieces[i].first_mark;
		if (!hook->target)
			continue;
		arch_write_stub((uint8_t *)stub, stub, first_serial + i, (uint64_t)&hook->handler);
		if (patch->moved)
			module->pieces[i + 1].first_mark += (uint32_t)move_prologue(patcher, i);
		else
			arch_write_forwarder((uint8_t *)hook->target, hook->target,
					     (uint64_t)code_at(patcher, patch->address),
					     patch->form == FORM_IMPORT);
	}
}

static size_t room_for(const struct plan_patch *patch)
{
	return patch->copy_size ? align_up(ARCH_STUB_SIZE + patch->copy_size, ARCH_MOVED_ALIGNMENT)
				: 0;
}

static void fill_hooks(struct patcher *patcher)
{
	struct module *module = patcher->module;

	for (size_t i = 0; i < patcher->plan->patch_count; i++) {
		const struct plan_patch *patch = &patcher->patches[i];
		bool is_plain = (patch->flags & PATCH_TRACED) && !patch->tap && !patch->programs;

		module->pieces[i + 1].stub = module->pieces[i].stub + (uint32_t)room_for(patch);
		module->hooks[i] = (struct arch_hook){
			.handler = is_plain ? arch_enter : arch_enter_slowly,
			.target = patch->copy_size ? stub_of(patcher, i) + ARCH_STUB_SIZE : 0,
			.patch = patch,
			.module = module,
		};
	}
}

/* The hooks, the pieces and the marks lie in writable pages just before the code. */
static bool make_code(struct patcher *patcher)
{
	struct module *module = patcher->module;
	size_t count = patcher->plan->patch_count, code_size = 0, mark_room = 0;

	for (size_t i = 0; i < count; i++) {
		code_size += room_for(&patcher->patches[i]);
		mark_room += ARCH_MARKS_ROOM(patcher->patches[i].moved);
	}
	code_size = align_up(code_size + 1, ARCH_PAGE_SIZE);

	size_t data_size =
		align_up(count * sizeof(*module->hooks) + (count + 1) * sizeof(*module->pieces) +
				 mark_room * sizeof(*module->marks),
			 ARCH_PAGE_SIZE);
	uint32_t first_serial = 0;

	if (decoder.instruction || arch_decoder_open(&decoder))
		module->hooks = code_pages_near(module->base, module->base + patcher->plan->extent,
						data_size + code_size);
	if (!module->hooks || !(first_serial = module_number_hooks(module))) {
		fail(patcher, EVERY_PATCH, FAILURE_NO_ROOM, 0);
		return false;
	}
	module->pieces = (struct module_piece *)(module->hooks + count);
	module->marks = (struct arch_mark *)(module->pieces + count + 1);
	module->code = (uint8_t *)module->hooks + data_size;
	fill_hooks(patcher);
	check_code(patcher);
	write_stubs(patcher, first_serial);

	long error = code_pages_seal(module->code, code_size);

	if (error)
		fail(patcher, EVERY_PATCH, FAILURE_NOT_EXECUTABLE, error);
	else
		shared_store(&module->code_size, code_size);
	return !error;
}

static void write_jump(const struct patcher *patcher, uint32_t offset, uint64_t target)
{
	arch_write_jump(code_at(patcher, offset), (uint64_t)code_at(patcher, offset), target);
}

static void write_module(const struct patcher *patcher)
{
	const struct plan_edit *edit = plan_edits(patcher->plan);

	for (size_t i = 0; i < patcher->plan->edit_count; i++, edit++) {
		uint64_t target = redirect(patcher, edit, code_at(patcher, edit->address));

		if (target && edit->island)
			write_jump(patcher, edit->island, target);
	}
	for (size_t i = 0; i < patcher->plan->patch_count; i++) {
		const struct plan_patch *patch = &patcher->patches[i];
		uint32_t start = patch->address + patch->kept;

		if (!patcher->module->hooks[i].target || !patch->moved)
			continue;
		write_jump(patcher, patch->form == FORM_HOP ? patch->island : start,
			   arch_stub_entry(stub_of(patcher, i)));
		if (patch->form == FORM_HOP)
			arch_write_hop(code_at(patcher, start), (uint64_t)code_at(patcher, start),
				       (uint64_t)code_at(patcher, patch->island));
	}
}

void patch_module(struct module *module, struct message *failures)
{
	struct patcher patcher = { module, module->plan, plan_patches(module->plan), failures, 0 };
	const struct plan_range *ranges = plan_ranges(module->plan);
	size_t opened = 0;
	long error = 0;

	if (module->code_size)
		check_code(&patcher);
	else if (!module->plan->patch_count || module->hooks || !make_code(&patcher))
		return;
	for (; opened < module->plan->range_count && !error; opened += !error)
		if (ranges[opened].kind == RANGE_CODE)
			error = code_pages_open(module->base + ranges[opened].start,
						module->base + ranges[opened].end);
	if (error)
		fail(&patcher, EVERY_PATCH, FAILURE_NOT_WRITABLE, error);
	else
		write_module(&patcher);
	for (size_t i = 0; i < opened; i++)
		if (ranges[i].kind == RANGE_CODE)
			code_pages_close(module->base + ranges[i].start,
					 module->base + ranges[i].end, (int)ranges[i].protection);
}
