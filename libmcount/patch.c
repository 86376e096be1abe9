#include "libmcount/patch.h"

#include <fcntl.h>

#include "libmcount/code_pages.h"
#include "libmcount/freestanding.h"
#include "libmcount/kernel.h"

struct patcher {
	struct module *module;
	const struct plan *plan;
	const struct plan_patch *patches;
	struct message *failures;
	size_t next_edit;  /* the first that may lie in code yet to be moved */
	uint32_t far_from; /* the offset from which functions have far stubs */
};

static struct arch_decoder decoder;

static void fail(struct patcher *patcher, uint32_t id, enum failure_cause cause, long error)
{
	struct plan_failure failure = { patcher->plan->module, id, cause, (int32_t)-error };

	message_add(patcher->failures, &failure, sizeof(failure));
}

static void give_up(struct patcher *patcher, size_t index, enum failure_cause cause)
{
	patcher->module->pieces[index].is_skipped = true;
	fail(patcher, patcher->patches[index].id, cause, 0);
}

static bool is_wanted(const struct patcher *patcher, size_t index)
{
	return patcher->module->hooks[index].target && !patcher->module->pieces[index].is_skipped;
}

static uint8_t *code_at(const struct patcher *patcher, uint32_t offset)
{
	return (uint8_t *)(patcher->module->base + offset);
}

static uint64_t stub_of(const struct patcher *patcher, size_t index)
{
	return module_stub(patcher->module, index);
}

/* Gives up each patch whose code, or that of one of its edits, is not what the recorder saw. */
static void check_code(struct patcher *patcher)
{
	const struct plan_edit *edit = plan_edits(patcher->plan);

	for (size_t i = 0; i < patcher->plan->patch_count; i++) {
		const struct plan_patch *patch = &patcher->patches[i];
		size_t size = patch->kept + MAX(patch->moved, patch->overwritten);

		if (is_wanted(patcher, i) &&
		    plan_check(code_at(patcher, patch->address), size) != patch->check)
			give_up(patcher, i, FAILURE_CHANGED);
	}
	for (size_t i = 0; i < patcher->plan->edit_count; i++, edit++)
		if (is_wanted(patcher, edit->patch) &&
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

	if (!ARCH_HOST.skim(original, edit->size, (uint64_t)code_at(patcher, edit->address), &old))
		return 0;
	if (edit->kind == EDIT_TO_STUB)
		return old.traits & TRAIT_LOADS_POINTER ? stub : stub + ARCH_HOST.stub_entry_at;

	struct arch_move move = {
		.entry = (uint64_t)code_at(patcher, patch->address),
		.from = (uint64_t)code_at(patcher, patch->address + patch->kept),
		.to = stub + ARCH_HOST.stub_size,
		.marks = module->marks + piece[0].first_mark,
		.mark_count = piece[1].first_mark - piece[0].first_mark,
	};

	return arch_moved_address(&move, old.target);
}

/* Rewrites the edit's instruction, which `code` holds. Returns its final target, or 0. */
static uint64_t redirect(const struct patcher *patcher, const struct plan_edit *edit, uint8_t *code)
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

/* A thread may be in a copy when the islands are taken back, so a copy does without them. */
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
					   stub_of(patcher, edit->patch) + ARCH_HOST.stub_entry_at);
}

/* Returns how many marks it added. */
static size_t move_prologue(struct patcher *patcher, size_t index)
{
	static uint8_t with_pad[2 * UINT8_MAX], moved[ARCH_MOVED_ROOM(ARCH_MAX_MOVED)];
	const struct plan_patch *patch = &patcher->patches[index];
	uint8_t *original = with_pad + patch->kept;
	struct module *module = patcher->module;
	uint32_t start = patch->address + patch->kept;
	struct arch_move move = {
		.code = original,
		.entry = (uint64_t)code_at(patcher, patch->address),
		.from = (uint64_t)code_at(patcher, start),
		.to = module->hooks[index].target,
		.size = patch->moved,
		.overwritten = patch->overwritten,
		.out = moved,
		.marks = module->marks + module->pieces[index].first_mark,
	};
	const struct plan_edit *edit = plan_edits(patcher->plan) + patcher->next_edit;

	memcpy(with_pad, code_at(patcher, patch->address), patch->kept + patch->moved);
	redirect_moved_calls(patcher, start, original, patch->moved);

	bool is_moved = ARCH_HOST.move_code(&decoder, &move) && move.out_size <= patch->copy_size;

	for (; is_moved && edit < plan_edits(patcher->plan) + patcher->next_edit; edit++)
		if (edit->island && edit->kind == EDIT_TO_STUB)
			bypass_island(patcher, edit, &move);
	if (!is_moved)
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
		ARCH_HOST.write_stub(
			(uint8_t *)stub, stub,
			&(struct arch_stub){ first_serial + i, (uint64_t)&hook->handler,
					     code_at(patcher, patch->address), patch->kept });
		if (patch->moved && is_wanted(patcher, i))
			module->pieces[i + 1].first_mark += (uint32_t)move_prologue(patcher, i);

		/* An earlier copy may call the stub of a function that has since been given up. */
		module->pieces[i].is_broken = module->pieces[i].is_skipped;
		if (!patch->moved || module->pieces[i].is_broken)
			ARCH_HOST.write_forwarder((uint8_t *)hook->target, hook->target,
						  (uint64_t)code_at(patcher, patch->address),
						  patch->form == FORM_IMPORT);
	}
}

static size_t room_for(const struct plan_patch *patch)
{
	return patch->copy_size
		       ? align_up(ARCH_HOST.stub_size + patch->copy_size, ARCH_MOVED_ALIGNMENT)
		       : 0;
}

/* Imports count as near, for the PLT comes first. */
static bool is_far(const struct patcher *patcher, const struct plan_patch *patch)
{
	return patch->address >= patcher->far_from && patch->form != FORM_IMPORT;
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
	struct module *module = patcher->module;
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
	struct module *module = patcher->module;
	uint32_t used[2] = {};

	for (size_t i = 0; i < patcher->plan->patch_count; i++) {
		const struct plan_patch *patch = &patcher->patches[i];
		struct module_piece *piece = &module->pieces[i];

		piece->is_far = is_far(patcher, patch);
		piece->stub = used[piece->is_far];
		used[piece->is_far] += (uint32_t)room_for(patch);
		module->hooks[i] = (struct arch_hook){
			.target = patch->copy_size ? stub_of(patcher, i) + ARCH_HOST.stub_size : 0,
			.patch = patch,
			.module = module,
		};
	}
}

/* The hooks, the pieces and the marks lie in writable pages just before the code. */
static bool make_code(struct patcher *patcher)
{
	struct module *module = patcher->module;
	size_t count = patcher->plan->patch_count, mark_room = 0;

	for (size_t i = 0; i < count; i++)
		mark_room += ARCH_MARKS_ROOM(patcher->patches[i].moved);

	size_t data_size =
		align_up(count * sizeof(*module->hooks) + (count + 1) * sizeof(*module->pieces) +
				 mark_room * sizeof(*module->marks),
			 kernel_page_size());

	if (!module_can_number_hooks(module)) {
		fail(patcher, EVERY_PATCH, FAILURE_TOO_MANY, 0);
		return false;
	}
	if (decoder.instruction || ARCH_HOST.open_decoder(&decoder))
		module->hooks = find_areas(patcher, data_size);
	if (!module->hooks) {
		fail(patcher, EVERY_PATCH, FAILURE_NO_ROOM, 0);
		return false;
	}
	module->pieces = (struct module_piece *)(module->hooks + count);
	module->marks = (struct arch_mark *)(module->pieces + count + 1);
	module->code = (uint8_t *)module->hooks + data_size;
	fill_hooks(patcher);
	check_code(patcher);
	write_stubs(patcher, module_number_hooks(module));

	size_t code_size = area_size(patcher, false);
	long error = code_pages_seal(module->code, code_size);

	if (!error && module->far_code)
		error = code_pages_seal(module->far_code, module->far_code_size);
	if (error)
		fail(patcher, EVERY_PATCH, FAILURE_NOT_EXECUTABLE, error);
	else
		shared_store(&module->code_size, code_size);
	return !error;
}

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

/* Its copy is redirected in its place. */
static bool lies_under_jump(const struct patcher *patcher, const struct plan_edit *edit)
{
	const struct plan_patch *patch =
		module_patch_before(patcher->module, (uint64_t)code_at(patcher, edit->address));

	return patch && patch->moved && is_wanted(patcher, (size_t)(patch - patcher->patches)) &&
	       edit->address - patch->address - patch->kept < patch->overwritten;
}

/*
 * Such an island takes the place of code that runs until the function's jump is there, and that
 * jump the place of code that the branch leads to. So the three must be written at once.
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

/* No two of them overlap. */
static void list_changes(const struct patcher *patcher)
{
	const struct plan_edit *edit = plan_edits(patcher->plan);

	for (size_t i = 0; i < patcher->plan->edit_count; i++, edit++) {
		bool is_inner = has_inner_island(patcher, edit);
		struct code_change *change = add_change(patcher, edit->address, edit->size,
							is_inner ? STAGE_ENTRY : STAGE_BRANCH);
		uint64_t target =
			redirect(patcher, edit, memcpy(change->after, change->before, edit->size));

		if (!target || lies_under_jump(patcher, edit))
			patcher->module->change_count--;
		if (target && edit->island)
			add_jump(patcher, edit->island, target, true,
				 is_inner ? STAGE_ENTRY : STAGE_ISLAND);
	}
	for (size_t i = 0; i < patcher->plan->patch_count; i++) {
		const struct plan_patch *patch = &patcher->patches[i];
		uint32_t start = patch->address + patch->kept;

		if (!is_wanted(patcher, i) || !patch->moved)
			continue;
		add_jump(patcher, patch->form == FORM_HOP ? patch->island : start,
			 stub_of(patcher, i) + ARCH_HOST.stub_entry_at, patch->form == FORM_HOP,
			 patch->form == FORM_HOP ? STAGE_ISLAND : STAGE_ENTRY);
		if (patch->form == FORM_HOP) {
			struct code_change *change =
				add_change(patcher, start, ARCH_HOST.hop_size, STAGE_ENTRY);

			ARCH_HOST.write_hop(change->after, change->address,
					    (uint64_t)code_at(patcher, patch->island));
		}
	}
}

/* Some stack, perhaps one that no thread is on, may hold the address to which that call returns. */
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

bool patch_prepare(struct module *module, bool is_running, struct message *failures)
{
	struct patcher patcher = { module, module->plan, plan_patches(module->plan),
				   .failures = failures };
	size_t count = module->plan->patch_count;

	module->change_count = 0;
	if (module->code_size) {
		for (size_t i = 0; i < count; i++) {
			module->pieces[i].is_skipped = false;
			if (module->pieces[i].is_broken)
				give_up(&patcher, i, FAILURE_CHANGED);
		}
		check_code(&patcher);
	} else if (!count || module->hooks || !make_code(&patcher)) {
		return false;
	}
	for (size_t i = 0; is_running && i < count; i++)
		if (is_wanted(&patcher, i) && returns_into_window(&patcher, &patcher.patches[i]))
			give_up(&patcher, i, FAILURE_IN_USE);
	for (size_t i = 0; is_running && i < module->plan->edit_count; i++) {
		const struct plan_edit *edit = &plan_edits(module->plan)[i];

		if (is_wanted(&patcher, edit->patch) && has_inner_island(&patcher, edit) &&
		    spans_pages(&patcher, edit))
			give_up(&patcher, edit->patch, FAILURE_SPANS_PAGES);
	}
	if (!module->changes)
		module->changes =
			malloc(2 * (count + module->plan->edit_count) * sizeof(*module->changes));
	if (!module->changes) {
		fail(&patcher, EVERY_PATCH, FAILURE_NO_ROOM, 0);
		return false;
	}
	list_changes(&patcher);
	module_turn_on(module);
	return true;
}

/* As a debugger does, with no change of protection. False if nothing was written. */
static bool write_through_kernel(const struct module *module)
{
	long memory = kernel_call(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
	size_t done = 0;

	if (kernel_failed(memory))
		return false;
	for (const struct code_change *change = module->changes;
	     done < module->change_count &&
	     kernel_call(SYS_pwrite64, memory, change->after, change->size, change->address) ==
		     change->size;
	     change++)
		done++;

	bool is_whole = done == module->change_count;

	while (!is_whole && done--)
		kernel_call(SYS_pwrite64, memory, module->changes[done].before,
			    module->changes[done].size, module->changes[done].address);
	kernel_call(SYS_close, memory);
	return is_whole;
}

static long write_directly(const struct module *module)
{
	const struct plan_range *ranges = plan_ranges(module->plan);
	size_t opened = 0;
	long error = 0;

	for (; opened < module->plan->range_count && !error; opened += !error)
		if (ranges[opened].kind == RANGE_CODE)
			error = code_pages_open(module->base + ranges[opened].start,
						module->base + ranges[opened].end,
						(int)ranges[opened].protection);
	for (size_t i = 0; !error && i < module->change_count; i++) {
		const struct code_change *change = &module->changes[i];

		arch_sync_code(memcpy((void *)change->address, change->after, change->size),
			       change->size);
	}
	for (size_t i = 0; i < opened; i++)
		if (ranges[i].kind == RANGE_CODE)
			code_pages_close(module->base + ranges[i].start,
					 module->base + ranges[i].end, (int)ranges[i].protection);
	return error;
}

void patch_apply(struct module *module, struct message *failures)
{
	long error = write_directly(module);

	module->is_changed = !error || write_through_kernel(module);
	if (!module->is_changed)
		fail(&(struct patcher){ module, module->plan, .failures = failures }, EVERY_PATCH,
		     FAILURE_NOT_WRITABLE, error);
}

/* Slots stay on stacks after a withdrawal, and these stack walks fail at one without their taps. */
static bool must_stay(const struct module *module, const struct plan_patch *patch)
{
	const struct plan_edit *edits = plan_edits(module->plan);

	if (patch->form != FORM_JUMP ||
	    (patch->tap != TAP_STEP_GNU && patch->tap != TAP_STEP_LLVM &&
	     patch->tap != TAP_SANITIZER_UNWIND && patch->tap != TAP_SANITIZER_WALK))
		return false;
	for (size_t i = 0; i < module->plan->edit_count; i++)
		if (&plan_patches(module->plan)[edits[i].patch] == patch)
			return false;
	return true;
}

void patch_list_withdrawals(struct module *module, struct message *changes)
{
	for (size_t i = 0; i < module->change_count; i++) {
		const struct code_change *change = &module->changes[i];
		const struct plan_patch *patch = module_patch_before(module, change->address);

		if (patch && change->address == module->base + patch->address + patch->kept &&
		    must_stay(module, patch))
			module->pieces[patch - plan_patches(module->plan)].was_left = true;
		else
			message_add(changes, change, sizeof(*change));
	}
}

void patch_list_moves(const struct module *module, struct message *moves)
{
	for (size_t i = 0; module->change_count && i < module->plan->patch_count; i++) {
		const struct plan_patch *patch = &plan_patches(module->plan)[i];
		const struct module_piece *piece = &module->pieces[i];
		struct arch_move move = {
			.from = module->base + patch->address + patch->kept,
			.entry = module->base + patch->address,
			.to = module->hooks[i].target,
			.marks = module->marks + piece[0].first_mark,
			.mark_count = piece[1].first_mark - piece[0].first_mark,
		};

		for (size_t at = 0; !piece->is_skipped && at < patch->moved; at++) {
			struct code_move pair = { move.from + at,
						  arch_moved_address(&move, move.from + at) };

			if (pair.to)
				message_add(moves, &pair, sizeof(pair));
		}
	}
}
