#include "libmcount/module.h"

#include "arch/go_hooks.h"
#include "libmcount/own_memory.h"

/* The linker's names for the bounds of this library. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

/* The release store in modules_add() pairs with the acquire load in modules_first(). */
static struct process_module *modules;

static bool is_off, is_awake;
static uint32_t culls_followed;
static uint32_t hook_pages_used = 1; /* the first is for arch_sample_stub() */
static uint64_t vdso_start, vdso_size;

struct process_module *modules_first(void)
{
	return shared_load(&modules);
}

void modules_add(struct process_module *module)
{
	module->next = modules;
	shared_store(&modules, module);
}

void modules_find_vdso(uint64_t *start, uint64_t *end)
{
	*start = vdso_start;
	*end = vdso_start + vdso_size;
}

void modules_note_vdso(uint64_t address)
{
	const Elf64_Ehdr *header = (const void *)address;

	vdso_start = address;
	vdso_size = header ? header->e_shoff : 0;
}

static uint32_t hook_pages_of(const struct process_module *module)
{
	return (module->plan->patch_count >> HOOK_PAGE_SHIFT) + 1;
}

bool module_can_number_hooks(const struct process_module *module)
{
	return hook_pages_used + hook_pages_of(module) <= HOOK_PAGES;
}

uint32_t module_number_hooks(struct process_module *module)
{
	uint32_t first = hook_pages_used;

	for (size_t i = 0; i < hook_pages_of(module); i++)
		arch_hook_pages[hook_pages_used++] = module->hooks + (i << HOOK_PAGE_SHIFT);
	return first << HOOK_PAGE_SHIFT;
}

struct arch_stub_shape *stub_shape_of(const struct plan_patch *patch)
{
	static struct arch_stub_shape shapes[STUB_SHAPES], only_copy;
	struct arch_stub_shape *shape = &shapes[stub_parts_of(patch) % STUB_SHAPES];

	if (patch->form == FORM_GO)
		return &only_copy;
	if (!shape->labels[LABEL_END])
		stub_measure(ARCH_HOST.generate_stub, stub_parts_of(patch), shape);
	return shape;
}

arch_handler *hook_skipping_handler(const struct arch_hook *hook)
{
	const struct arch_stub_shape *shape = stub_shape_of(hook->patch);

	return arch_skipping_handler(hook->target - stub_first_size(shape) +
				     stub_offset_of(shape, LABEL_SKIP, hook->patch->copy_size));
}

static arch_handler *go_handler(const struct arch_hook *hook, bool is_exit)
{
	if (hook->patch->tap)
		return arch_go_hooks->enter_slowly;
	if (!hook->writer || hook_is_counted(hook))
		return !hook->writer || is_exit ? arch_go_hooks->skip : arch_go_hooks->count;
	if (hook_program(hook, is_exit).size)
		return arch_go_hooks->enter_slowly;
	return arch_is_untimed ? arch_go_hooks->write_untimed : arch_go_hooks->write;
}

/* Go's hooks test nothing, so each change of `writer` or of `is_counted` takes other handlers. */
static void choose_go_handlers(struct arch_hook *hook)
{
	shared_store(&hook->exit_handler, go_handler(hook, true));
	shared_store(&hook->handler, go_handler(hook, false));
}

/* A thread may see either handler. Both were ready before, so the store orders nothing. */
static void skip(const struct process_module *module, size_t index)
{
	const struct plan_patch *patch = &plan_patches(module->plan)[index];
	struct arch_hook *hook = &module->hooks[index];

	if (!hook->target || patch->tap || (patch->flags & PATCH_READS_RETURN))
		return;
	module->is_counted[index] = false;
	shared_store(&hook->writer, NULL);
	if (patch->form == FORM_GO)
		choose_go_handlers(hook);
	else
		shared_store(&hook->handler, hook_skipping_handler(hook));
}

static arch_handler *choose_writer(struct arch_hook *hook, const struct plan_patch *patch)
{
	if (patch->tap == TAP_PROFILER && !(patch->flags & PATCH_TRACED))
		return arch_profiler_handler(hook);
	if (!(patch->flags & PATCH_TRACED) || patch->tap)
		return arch_enter_slowly;
	if (!patch->programs || patch->form == FORM_GO)
		return arch_plain_handler();
	return arch_prepare_capture(hook, hook_program(hook, false), hook_program(hook, true));
}

void module_turn_on(struct process_module *module)
{
	is_off = false;
	culls_followed = 0;
	for (size_t i = 0; i < module->plan->patch_count; i++) {
		const struct plan_patch *patch = &plan_patches(module->plan)[i];
		struct arch_hook *hook = &module->hooks[i];
		arch_handler *writer = choose_writer(hook, patch);

		/* A stub that hides calls knows by itself when to go to the deciding handler. */
		bool decides = patch->scope_role && !(patch->stub_parts & STUB_HIDES) &&
			       writer != arch_enter_slowly;

		shared_store(&hook->writer, writer);
		module->is_counted[i] = patch->flags & PATCH_COUNTED;
		if (patch->form == FORM_GO)
			choose_go_handlers(hook);
		else
			shared_store(&hook->handler, decides ? arch_deciding_handler() : writer);
		if ((patch->flags & PATCH_DORMANT) && !is_awake)
			skip(module, i);
	}
}

void modules_wake(void)
{
	if (is_off || shared_exchange(&is_awake, true))
		return;
	for (struct process_module *module = modules_first(); module; module = module->next)
		if (module->is_loaded && module->code_size)
			module_turn_on(module);
}

/* Backwards, so that a Go function's exits fall silent before its entry does. */
static void follow_culls(struct process_module *module, const struct pool *pool)
{
	for (size_t i = module->plan->patch_count; i--;) {
		const struct plan_patch *patch = &plan_patches(module->plan)[i];

		if (patch->id >= POOL_CULLABLE_IDS ||
		    !(pool->culled[patch->id / 64] >> patch->id % 64 & 1) ||
		    !module->hooks[i].writer)
			continue;
		module->is_counted[i] = true;
		if (patch->form == FORM_GO)
			choose_go_handlers(&module->hooks[i]);
	}
}

void modules_follow_culls(const struct pool *pool)
{
	uint32_t count = shared_load(&pool->culled_count);

	if (count == culls_followed)
		return;
	culls_followed = count;
	for (struct process_module *module = modules_first(); module; module = module->next)
		if (module->code_size)
			follow_culls(module, pool);
}

void modules_turn_off(void)
{
	if (shared_exchange(&is_off, true))
		return;
	for (struct process_module *module = modules_first(); module; module = module->next)
		for (size_t i = 0; module->code_size && i < module->plan->patch_count; i++)
			skip(module, i);
}

const struct plan_patch *module_patch_before(const struct process_module *module, uint64_t address)
{
	const struct plan_patch *patches = plan_patches(module->plan);
	size_t low = 0, high = module->plan->patch_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (module->base + patches[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &patches[low - 1] : NULL;
}

void module_note_own_image(void)
{
	own_memory_add(__ehdr_start, (size_t)(_end - __ehdr_start));
}

bool is_own_address(uint64_t address)
{
	return address >= (uint64_t)__ehdr_start && address < (uint64_t)_end;
}

static bool find_origin_in(const struct process_module *module, uint64_t address,
			   enum arch_origin *origin)
{
	const struct plan_patch *patch = module_patch_before(module, address - 1);
	const struct plan_range *range = plan_ranges(module->plan);
	const struct plan_range *end = range + module->plan->range_count;
	uint64_t offset = address - module->base;

	while (range < end && (offset < range->start || offset > range->end))
		range++;
	if (range == end || range->kind == RANGE_FOREIGN)
		return false;

	/* A moved call returns to where it was, though its bytes are gone. */
	if (patch && patch->moved && offset <= patch->address + patch->kept + patch->moved)
		*origin = ORIGIN_CALL;
	else
		*origin = arch_origin_of((const uint8_t *)address, offset - range->start,
					 range->end - offset);
	return true;
}

static bool holds_stub(const struct process_module *module, uint64_t address)
{
	size_t code_size = shared_load(&module->code_size);

	return code_size && (address - (uint64_t)module->code < code_size ||
			     address - (uint64_t)module->far_code < module->far_code_size);
}

bool modules_find_origin(uint64_t return_address, enum arch_origin *origin)
{
	*origin = ORIGIN_CALL;
	for (const struct process_module *module = modules_first(); module; module = module->next) {
		if (holds_stub(module, return_address))
			return true;
		if (shared_load(&module->is_loaded) &&
		    return_address - module->base < module->plan->extent)
			return find_origin_in(module, return_address, origin);
	}
	if (return_address - vdso_start < vdso_size) {
		*origin =
			arch_origin_of((const uint8_t *)return_address, return_address - vdso_start,
				       vdso_start + vdso_size - return_address);
		return true;
	}
	return is_own_address(return_address);
}

static size_t patch_at(const struct process_module *module, uint64_t pc)
{
	size_t low = 0, high = module->plan->patch_count;

	/* In two areas, the stubs are not in order. */
	if (module->far_code) {
		for (size_t i = 0; i < high; i++)
			if (pc - module_stub(module, i) <= pc - module_stub(module, low))
				low = i;
		return low;
	}
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (module_stub(module, middle) <= pc)
			low = middle;
		else
			high = middle;
	}
	return low;
}

bool modules_find_original(uint64_t pc, uint64_t *original, unsigned *pushed)
{
	const struct process_module *module = modules_first();

	while (module && !holds_stub(module, pc))
		module = module->next;
	if (!module)
		return false;

	size_t index = patch_at(module, pc);
	const struct patch_state *state = &module->states[index];
	const struct plan_patch *patch = &plan_patches(module->plan)[index];
	uint64_t offset = pc - module_stub(module, index);
	uint64_t start = module->base + plan_destination(patch) + patch->kept;

	*original = patch->form == FORM_IMPORT ? *(const uint64_t *)start : start;
	if (offset)
		*original -= patch->kept; /* the stub has undone what the landing pad did */

	const struct arch_stub_shape *shape = stub_shape_of(patch);
	uint64_t first_size = stub_first_size(shape);

	if (offset - first_size >= patch->copy_size) {
		offset -= offset < first_size ? 0 : patch->copy_size;
		*pushed = shape->pushed[MIN(offset, LARGEST_STUB - 1)];
		return true;
	}
	*pushed = 0;
	for (size_t i = state[0].first_mark; i < state[1].first_mark; i++)
		if (first_size + module->marks[i].moved <= offset) {
			*original = start + module->marks[i].original;
			*pushed = module->marks[i].pushed;
		}
	return true;
}
