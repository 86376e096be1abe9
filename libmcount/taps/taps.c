#include "libmcount/taps/taps.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include "libmcount/go/interruptions.h"
#include "libmcount/kernel.h"
#include "libmcount/loader.h"
#include "libmcount/module.h"
#include "libmcount/python/python.h"
#include "libmcount/request.h"
#include "libmcount/scope.h"
#include "libmcount/sites.h"
#include "libmcount/stream.h"
#include "libmcount/taps/confinement.h"
#include "libmcount/taps/crash.h"
#include "libmcount/taps/exec.h"
#include "libmcount/taps/late_slot.h"
#include "libmcount/taps/locks.h"
#include "libmcount/taps/memory_limits.h"
#include "libmcount/taps/sanitizer.h"
#include "libmcount/taps/unwind_cursors.h"
#include "libmcount/taps/unwinding.h"
#include "libmcount/thread_storage.h"

/* The thread goes on as if it made a call at `sp`. */
static void note_jump(uint64_t sp)
{
	scope_leave(sp);
	stream_write_note(NOTE_JUMP, sp, NULL, 0);
}

/* A traced call needs no note, for its own event shows the stack pointer, if that event stays. */
static void on_catch(const struct arch_hook *hook, struct arch_registers *registers)
{
	const struct arch_site *import = site_of_slot(*arch_return_address(registers));

	if (import && (import->return_word & RETURN_MAY_RETRACT))
		note_jump(arch_sp(registers) - 1);
	else if (!import && !(hook->patch->flags & PATCH_TRACED))
		note_jump(arch_sp(registers));
}

static void note_name(uint64_t name)
{
	size_t size = kernel_readable_size((const char *)name, THREAD_NAME_SIZE - 1, true);

	stream_write_note(NOTE_RENAME, 0, (const char *)name, size);
}

static void on_exit_call(uint64_t status)
{
	const uint64_t words[] = { REQUEST_LEAVE, status };
	struct buffer request = {};

	buffer_add(&request, words, sizeof(words));
	request_send(&request, false);
	buffer_free(&request);
}

static void on_clone(uint64_t flags, uint64_t sp)
{
	if ((flags & CLONE_VM) && (flags & CLONE_SETTLS))
		return;
	stream_expect_child(false);
	if (flags & CLONE_VM)
		stream_expect_vm_child(flags & CLONE_VFORK ? sp : SHARED_FOR_EVER);
}

/* The saved stack pointer, still xored with the guard. */
static uint64_t guarded_sp(const struct plan_jump_buffer *layout, const uint64_t *buffer)
{
	uint64_t word = buffer[layout->sp_word];

	return word >> layout->rotation % 64 | word << (64U - layout->rotation) % 64;
}

static void on_longjmp(const struct plan_jump_buffer *layout, const uint64_t *buffer)
{
	uint64_t guard =
		!layout->is_guarded ? 0
		: layout->guard_at
			? *(const uint64_t *)(arch_thread_pointer() + (uint64_t)layout->guard_at)
			: guarded_sp(layout, arch_jump_sample.words) ^ arch_jump_sample.sp;

	note_jump((guarded_sp(layout, buffer) ^ guard) - ARCH_CALL_PUSHES);
}

/* On some CPUs, swapcontext() goes on to call setcontext(). That is one switch. */
static bool repeats_switch(const struct arch_hook *hook, uint64_t caller, uint64_t taken_from)
{
	static __thread uint64_t swapping_to;
	bool repeats = taken_from == *of_thread(swapping_to) &&
		       hook->patch->tap == TAP_SET_CONTEXT &&
		       caller - hook->module->base < hook->module->plan->extent;

	*of_thread(swapping_to) = hook->patch->tap == TAP_SWAP_CONTEXT ? taken_from : 0;
	return repeats;
}

static void on_switch(const struct arch_hook *hook, struct arch_registers *registers,
		      uint64_t saved_in, uint64_t taken_from)
{
	if (repeats_switch(hook, *arch_return_address(registers), taken_from))
		return;

	const ucontext_t *context = (const ucontext_t *)taken_from;
	uint64_t pc = arch_context_pc(context);
	enum arch_origin origin;
	struct event_switch details = {
		saved_in,
		taken_from,
		modules_find_origin(pc, &origin) && origin == ORIGIN_MADE_UP,
	};

	scope_give_up();
	stream_write_note(NOTE_SWITCH, arch_context_sp(context), &details, sizeof(details));
}

/* For -finstrument-functions, whose hooks get the address of the function, inlined or not. */
static void on_announcement(const struct process_module *module, enum event_kind kind,
			    uint64_t function, uint64_t sp)
{
	const struct plan_patch *patch = module_patch_before(module, function);

	if (patch && patch->form == FORM_ANNOUNCED && module->base + patch->address == function)
		stream_write(event_word(kind, patch->id), sp);
}

static void on_prctl(uint64_t option, uint64_t second, uint64_t third)
{
	if ((int)option == PR_SET_NAME)
		note_name(second);
	confinement_see_prctl((int)option, second, third);
}

void tap_observe_system_call(uint64_t number, uint64_t *const arguments[])
{
	uint64_t first = *arguments[0], second = *arguments[1], third = *arguments[2];

	crash_see_system_call(number);
	if (number == SYS_seccomp)
		confinement_see_seccomp((unsigned)first, (unsigned)second, third);
	else if (number == SYS_prctl)
		on_prctl(first, second, third);
	else if (number == SYS_execve)
		exec_prepare(AT_FDCWD, (const char *)first, arguments[2]);
}

static void observe_process(enum tap tap, struct arch_registers *registers)
{
	uint64_t first = *arch_argument(registers, 0), second = *arch_argument(registers, 1);
	uint64_t *third = arch_argument(registers, 2), sp = arch_sp(registers);

	switch (tap) {
	case TAP_EXEC:
		return exec_prepare(AT_FDCWD, (const char *)first, third);
	case TAP_EXEC_AT:
		return exec_prepare((int)first, (const char *)second, arch_argument(registers, 3));
	case TAP_EXEC_OPEN_FILE:
		return exec_prepare((int)first, NULL, third);
	case TAP_SYSTEM_CALL:
		return tap_observe_system_call(first,
					       (uint64_t *[]){ arch_argument(registers, 1), third,
							       arch_argument(registers, 3) });
	case TAP_SET_LIMIT:
		return memory_limits_see_new_limit((int)first, second);
	case TAP_SET_LIMIT_OF:
		if (!(int)first)
			memory_limits_see_new_limit((int)second, *third);
		return;
	case TAP_EXIT:
		stream_write_note(NOTE_EXIT, (uint8_t)first, NULL, 0);
		return on_exit_call(first);
	case TAP_EXIT_STATUS:
		return stream_write_note(NOTE_EXIT, (uint8_t)first, NULL, 0);
	case TAP_FORK:
		return stream_expect_child(true);
	case TAP_VFORK:
		stream_expect_child(true);
		return stream_expect_vm_child(sp);
	case TAP_NAME_THREAD:
		if (first == arch_thread_pointer())
			note_name(second);
		return;
	case TAP_PRCTL:
		return on_prctl(first, second, *third);
	default:
		return;
	}
}

void tap_observe(const struct arch_hook *hook, struct arch_registers *registers)
{
	uint64_t first = *arch_argument(registers, 0), second = *arch_argument(registers, 1);
	uint64_t *third = arch_argument(registers, 2), sp = arch_sp(registers);

	switch (hook->patch->tap) {
	case TAP_LOADER:
		return loader_update();
	case TAP_CLONE:
		return on_clone((uint32_t)*third, sp);
	case TAP_CLONE3:
		if (kernel_readable_size((const void *)first, sizeof(first), false))
			on_clone(*(const uint64_t *)first, sp);
		return;
	case TAP_LONGJMP:
		return on_longjmp(&hook->module->plan->jump_buffer, (const uint64_t *)first);
	case TAP_SET_CONTEXT:
		return on_switch(hook, registers, 0, first);
	case TAP_SWAP_CONTEXT:
		return on_switch(hook, registers, first, second);
	case TAP_LOCK:
		return locks_observe(hook, registers);
	case TAP_SIGACTION ... TAP_OPEN_AT:
		return crash_observe(hook, registers);
	case TAP_CATCH:
		return on_catch(hook, registers);
	case TAP_INSERT_SLOT:
		return late_slot_insert(sp);
	case TAP_PROFILER:
		*arch_argument(registers, 0) = sites_true_address(first);
		return;
	case TAP_RAISE:
	case TAP_SET_IP:
		return unwind_cursors_note_throw(hook->patch->tap == TAP_RAISE);
	case TAP_SANITIZER_UNWIND:
		*arch_argument(registers, 1) = sanitizer_true_address(second);
		return;
	case TAP_SANITIZER_WALK:
		*arch_argument(registers, 5) =
			sanitizer_pack(hook, (uint32_t)*arch_argument(registers, 5));
		return;
	case TAP_LOCK_ALL:
	case TAP_STEP_GNU:
	case TAP_STEP_LLVM:
	case TAP_GET_CFA:
		*arch_argument(registers, 1) = (uint64_t)hook;
		return;
	case TAP_BACKTRACE:
	case TAP_FIND_FDE:
	case TAP_FIND_OBJECT:
	case TAP_LIST_MODULES:
		*third = (uint64_t)hook;
		return;
	case TAP_GO_SIGNAL:
		*arch_argument(registers, 3) = (uint64_t)hook;
		return;
	case TAP_PYTHON_RUNS ... TAP_PYTHON_NEW_INTERPRETER:
		return python_observe(hook, registers);
	case TAP_ANNOUNCE_CALL:
		return on_announcement(hook->module, EVENT_INLINE_CALL, first, sp);
	case TAP_ANNOUNCE_RETURN:
		return on_announcement(hook->module, EVENT_INLINE_RETURN, first, sp);
	default:
		return observe_process(hook->patch->tap, registers);
	}
}

uint64_t tap_target(const struct arch_hook *hook)
{
	switch (hook->patch->tap) {
	case TAP_GO_SIGNAL:
		return (uint64_t)go_handle_signal;
	case TAP_LOCK_ALL:
		return (uint64_t)memory_limits_lock_all;
	case TAP_LOCK:
		return locks_target(hook);
	case TAP_SIGACTION:
		return (uint64_t)crash_set_action;
	case TAP_SANITIZER_WALK:
		return (uint64_t)sanitizer_walk_frames;
	case TAP_PYTHON_ENSURE_STATE:
	case TAP_PYTHON_NEW_STATE:
		return python_tap_target(hook);
	case TAP_STEP_GNU:
		return (uint64_t)unwind_cursors_step_gnu;
	case TAP_STEP_LLVM:
		return (uint64_t)unwind_cursors_step_llvm;
	case TAP_BACKTRACE:
		return (uint64_t)unwinding_backtrace;
	case TAP_GET_CFA:
		return (uint64_t)unwinding_get_cfa;
	case TAP_FIND_FDE:
		return (uint64_t)unwinding_find_fde;
	case TAP_FIND_OBJECT:
		return (uint64_t)unwinding_find_object;
	case TAP_LIST_MODULES:
		return loader_has_loaded_us() ? hook->target : (uint64_t)unwinding_list_modules;
	default:
		return hook->target;
	}
}
