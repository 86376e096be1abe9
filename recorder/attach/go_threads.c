#include "recorder/attach/go_threads.h"

#include "patch/runtimes/go.h"
#include "utils/text.h"

/* The pc at which the thread's handler of a signal will let it go on, or 0. */
static uint64_t interrupted_pc(const struct target *target, const struct halted_thread *thread)
{
	auto_vec struct bytes stack = {};
	uint64_t pc = 0;

	target_read_stack(target, thread, &stack);
	for (size_t at = 0; !pc && at + sizeof(pc) <= stack.count; at += sizeof(pc))
		if (arch_is_interrupted_pc(stack.items, at, stack.count))
			memcpy(&pc, stack.items + at, sizeof(pc));
	return pc;
}

static bool is_in_preemption(const struct image *image, uint64_t pc)
{
	const struct image_map *map = image ? image_find_map(image, image->own_pid, pc) : NULL;
	const struct symbol *symbol =
		map && map->module->go ? symbols_find(&map->module->symbols, pc - map->bias) : NULL;

	return symbol && text_starts_with(symbol->name, GO_PREEMPTION_NAME);
}

bool go_threads_allow_patching(struct target *target, const struct image *image,
			       const struct map *moves)
{
	vec_for_each(thread, &target->halt.threads) {
		uint64_t interrupted = interrupted_pc(target, thread);

		if (map_find(moves, interrupted) || is_in_preemption(image, interrupted) ||
		    is_in_preemption(image, arch_thread_pc(&thread->state)))
			return false;
	}
	return true;
}

/* Hooks also read the clock in the vDSO, and a pre-emption may be about to end in a copy. */
static bool may_be_in_hook(const struct target *target, const struct image *image, uint64_t pc)
{
	const struct mapped_range *range = process_maps_find(&target->maps, pc);

	return !range || !range->inode || strstr(range->path, HOOK_FILE_NAME) ||
	       strstr(range->path, RUNTIME_NAME) || is_in_preemption(image, pc);
}

bool go_threads_have_left_hooks(struct target *target, const struct image *image)
{
	vec_for_each(thread, &target->halt.threads) {
		uint64_t interrupted = interrupted_pc(target, thread);

		if (may_be_in_hook(target, image, arch_thread_pc(&thread->state)) ||
		    (interrupted && may_be_in_hook(target, image, interrupted)))
			return false;
	}
	return true;
}
