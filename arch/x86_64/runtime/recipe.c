/*
 * recipe: packs a capture program that only copies registers into one word, for handlers.S.
 *
 * From the lowest byte up: the size of the whole event, the size of its payload, and a step for
 * each register, with how many of its bytes count above its number. A step stores a whole word,
 * and the next one overwrites what does not count.
 */
#include "arch/runtime.h"

#define FIRST_STEP_AT 16

/* Those that the handlers have put aside. */
#define SAVED_REGISTERS                                                                            \
	(1U << X86_RAX | 1U << X86_RDX | 1U << X86_RCX | 1U << X86_RSI | 1U << X86_RDI |           \
	 1U << X86_R8 | 1U << X86_R9)

__attribute__((visibility("hidden"))) arch_handler arch_enter_with_registers;

static bool copies_saved_register(const struct capture_step *step)
{
	return step->operation == CAPTURE_GENERAL && !step->value && step->size &&
	       step->size <= sizeof(uint64_t) && step->from < X86_GENERAL_REGISTERS &&
	       (SAVED_REGISTERS >> step->from & 1);
}

/* 0 if the program does more. */
static uint64_t recipe_of(struct capture_code program)
{
	struct capture_header header;
	struct capture_step step;
	uint64_t recipe = 0, size = 0;
	unsigned shift = FIRST_STEP_AT;

	if (program.size < sizeof(header) + sizeof(step))
		return 0;
	__builtin_memcpy(&header, program.bytes, sizeof(header));
	for (size_t at = sizeof(header); at < program.size; at += sizeof(step), shift += 8) {
		__builtin_memcpy(&step, program.bytes + at, sizeof(step));
		if (shift == 64 || !copies_saved_register(&step) || step.to != size)
			return 0;
		recipe |= (uint64_t)(step.size << 4 | step.from) << shift;
		size += step.size;
	}
	if (size != header.fixed_size)
		return 0;
	return recipe | size << 8 |
	       (uint64_t)event_cells_for(step.to + sizeof(uint64_t)) * EVENT_SIZE;
}

arch_handler *arch_prepare_capture(struct arch_hook *hook, struct capture_code at_entry,
				   struct capture_code at_return)
{
	hook->entry_recipe = recipe_of(at_entry);
	hook->return_recipe = recipe_of(at_return);
	if (!at_entry.size)
		return arch_plain_handler();
	return hook->entry_recipe ? arch_enter_with_registers : arch_enter_slowly;
}
