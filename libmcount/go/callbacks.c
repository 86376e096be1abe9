#include "libmcount/go/callbacks.h"

#include <sys/syscall.h>

#include "libmcount/dispatch.h"
#include "libmcount/go/goroutines.h"
#include "libmcount/go/interruptions.h"
#include "libmcount/module.h"
#include "libmcount/stream.h"
#include "libmcount/taps/taps.h"

static const uint64_t *goroutine_in(const struct arch_registers *registers)
{
	return (const uint64_t *)registers->general[arch_go_hooks->goroutine];
}

/* Before a tail call there are no results yet. */
static void write_exit(const struct go_moment *moment, uint32_t word, const uint8_t *next)
{
	uint64_t sp = goroutines_prepare_event(moment, true);
	struct arch_instruction exit;

	if (ARCH_HOST.skim(next, ARCH_HOST.jump_size, 0, &exit) && exit.flow == FLOW_RETURN)
		dispatch_write_event(moment->hook, moment->registers, word, sp);
	else
		stream_write(word, sp);
}

static void write_entry(const struct go_moment *moment, uint32_t word)
{
	if (hook_is_counted(moment->hook))
		stream_count(moment->hook->patch->counter, arch_sp(moment->registers));
	else
		dispatch_write_event(moment->hook, moment->registers, word,
				     goroutines_prepare_event(moment, false));
}

/* The runtime makes some calls before a thread is ready, but none of those that matter. */
static void on_system_call(struct arch_registers *registers)
{
	const uint8_t *order = arch_go_hooks->system_call;
	uint64_t number = registers->general[order[0]];
	uint64_t *arguments[] = { &registers->general[order[1]], &registers->general[order[2]],
				  &registers->general[order[3]] };

	if (number != SYS_execve && number != SYS_prctl && number != SYS_seccomp)
		return;
	goroutines_find_entry(goroutine_in(registers));
	tap_observe_system_call(number, arguments);
}

/* A function with a tap is never traced. */
static void act(const struct go_moment *moment, uint32_t word, const uint8_t *next)
{
	enum tap tap = moment->hook->patch->tap;

	if (event_kind_of(word) == EVENT_RETURN)
		return write_exit(moment, word, next);
	if (!tap)
		return write_entry(moment, word);
	if (tap == TAP_EXIT || tap == TAP_EXIT_STATUS)
		return tap_observe(moment->hook, moment->registers);
	if (tap != TAP_GO_VFORK)
		return goroutines_follow_scheduler(moment);
	stream_expect_child(false);
	stream_expect_vm_child(1); /* until the parent's next call or return */
}

static void enter(struct arch_registers *registers)
{
	const uint8_t *next = (const uint8_t *)registers->general[arch_go_hooks->continuation];
	struct arch_go_hook_data data;

	__builtin_memcpy(&data, next - sizeof(data), sizeof(data));

	const struct arch_hook *hook = hook_of_serial(data.serial);
	enum tap tap = hook->patch->tap;

	if (tap == TAP_GO_SYSTEM_CALL)
		return on_system_call(registers);
	if (tap == TAP_GO_PREEMPTION_ENDS)
		return go_resume_in_copy(hook->module, registers);

	const struct go_moment moment = { registers, hook,
					  goroutines_find_entry(goroutine_in(registers)),
					  goroutine_in(registers) };
	const struct arch_registers *outer = moment.entry->hooked;

	moment.entry->hooked = registers;
	act(&moment, data.word, next);
	moment.entry->hooked = outer;
}

static void late(struct arch_registers *registers)
{
	stream_report_late(
		(const struct event *)goroutines_find_entry(goroutine_in(registers))->spilled[0]);
}

void go_callbacks_start(void)
{
	arch_go.enter = enter;
	arch_go.late = late;
}
