#include "libmcount/go/interruptions.h"

#include "arch/go_hooks.h"
#include "libmcount/patch/patcher.h"
#include "libmcount/thread_storage.h"

static uint64_t kept_signals;
static void (*report_kept)(int number);

void go_keep_signals(uint64_t signals, void (*report)(int number))
{
	report_kept = report;
	kept_signals = signals;
}

struct position {
	uint64_t pc, sp, frame;
};

/* Where the program would be untraced. The pc is 0 if it is not in a hook or in moved code. */
static struct position find_original(struct position own, uint64_t continuation)
{
	const struct thread_entry *entry = thread_storage_known_entry();
	const uint64_t *hooked = entry && entry->hooked ? entry->hooked->general : NULL;
	unsigned pushed;

	if (hooked)
		own = (struct position){ hooked[arch_go_hooks->continuation],
					 hooked[ARCH_STACK_REGISTER], hooked[ARCH_FRAME_REGISTER] };
	else if (own.pc >= (uint64_t)arch_go_hooks->fast_start &&
		 own.pc < (uint64_t)arch_go_hooks->fast_end)
		own.pc = continuation;
	return modules_find_original(own.pc, &own.pc, &pushed) ? own : (struct position){};
}

static void set_position(struct arch_go_context places, struct position position)
{
	*places.pc = position.pc;
	*places.sp = position.sp;
	*places.frame = position.frame;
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

/* The runtime's tables say nothing true of an island, so its jump is taken at once. */
static uint64_t skip_jump(const struct process_module *module, uint64_t pc)
{
	struct arch_instruction jump;
	uint64_t original;
	unsigned pushed;

	return is_code_of(module, pc) &&
			       ARCH_HOST.skim((const uint8_t *)pc, ARCH_HOST.jump_size, pc,
					      &jump) &&
			       jump.flow == FLOW_JUMP &&
			       modules_find_original(jump.target, &original, &pushed) &&
			       original != pc
		       ? jump.target
		       : pc;
}

/* SIGURG pre-empts a goroutine if the pc is a safe point, which no hook is. */
void go_handle_signal(int number, siginfo_t *info, ucontext_t *context,
		      const struct arch_hook *hook)
{
	struct arch_go_context places = arch_go_hooks->places_in(context);
	const struct position own = { skip_jump(hook->module, *places.pc), *places.sp,
				      *places.frame };
	const struct position original =
		number == SIGURG ? (struct position){} : find_original(own, *places.continuation);

	if (kept_signals >> (number - 1) & 1)
		return report_kept(number);
	set_position(places, original.pc ? original : own);
	((void (*)(int, siginfo_t *, ucontext_t *))hook->target)(number, info, context);

	/* After a fault the runtime has set the pc, so as to panic. */
	if (original.pc && *places.pc == original.pc)
		set_position(places, own);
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
