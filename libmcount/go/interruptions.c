#include "libmcount/go/interruptions.h"

#include "arch/go_hooks.h"
#include "libmcount/patch/patcher.h"

static uint64_t kept_signals;
static void (*report_kept)(int number);

void go_keep_signals(uint64_t signals, void (*report)(int number))
{
	report_kept = report;
	kept_signals = signals;
}

static uint64_t find_original(ucontext_t *context)
{
	uint64_t pc = *arch_go_hooks->saved_pc(context), original;
	unsigned pushed;

	if (pc >= (uint64_t)arch_go_hooks->fast_start && pc < (uint64_t)arch_go_hooks->fast_end)
		pc = *arch_go_hooks->saved_continuation(context);
	return modules_find_original(pc, &original, &pushed) ? original : 0;
}

static bool is_code_of(const struct process_module *module, uint64_t pc)
{
	const struct plan_range *range = plan_ranges(module->plan);

	for (size_t i = 0; i < module->plan->range_count; i++, range++)
		if (pc >= module->base + range->start &&
		    pc + ARCH_HOST.jump_size <= module->base + range->end)
			return true;
	return false;
}

/* The runtime's tables say nothing true of an island, so a jump to a stub is taken at once. */
static uint64_t skip_jump(const struct process_module *module, uint64_t pc)
{
	struct arch_instruction jump;
	uint64_t original;
	unsigned pushed;

	return is_code_of(module, pc) &&
			       ARCH_HOST.skim((const uint8_t *)pc, ARCH_HOST.jump_size, pc,
					      &jump) &&
			       jump.flow == FLOW_JUMP &&
			       modules_find_original(jump.target, &original, &pushed)
		       ? jump.target
		       : pc;
}

/* SIGURG pre-empts a goroutine if the pc is a safe point, which no hook is. */
void go_handle_signal(int number, siginfo_t *info, ucontext_t *context,
		      const struct arch_hook *hook)
{
	uint64_t *pc = arch_go_hooks->saved_pc(context), own = *pc = skip_jump(hook->module, *pc);
	uint64_t original = number == SIGURG ? 0 : find_original(context);

	if (kept_signals >> (number - 1) & 1)
		return report_kept(number);
	*pc = original ?: own;
	((void (*)(int, siginfo_t *, ucontext_t *))hook->target)(number, info, context);

	/* After a fault the runtime has set the pc, so as to panic. */
	if (*pc == original)
		*pc = own;
}

/* Its caller, runtime.asyncPreempt(), has a frame pointer, and returns to the interrupted pc. */
void go_resume_in_copy(const struct process_module *module, struct arch_registers *registers)
{
	uint64_t *pc = (uint64_t *)registers->general[ARCH_FRAME_REGISTER] + 1;
	const struct plan_patch *patch = module_patch_before(module, *pc - 1);

	if (!patch || *pc - module->base - patch->address >= patch->moved)
		return;

	size_t index = (size_t)(patch - plan_patches(module->plan));
	struct arch_move move = patcher_move_of(module, index);

	if (!module->states[index].is_skipped)
		*pc = arch_moved_address(&move, *pc) ?: *pc;
}
