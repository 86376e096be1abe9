#include "libmcount/taps/crash.h"

#include "libmcount/freestanding.h"
#include "libmcount/identity.h"
#include "libmcount/kernel.h"
#include "libmcount/module.h"
#include "libmcount/own_memory.h"
#include "libmcount/taps/crash_notes.h"
#include "wire/sandbox.h"

#define WATCHED                                                                                    \
	(1U << SIGILL | 1U << SIGTRAP | 1U << SIGABRT | 1U << SIGBUS | 1U << SIGFPE | 1U << SIGSEGV)
#define HAS_RESTORER 0x04000000
#define OWN_STACK_SIZE (256 << 10)

/* The kernel's frame for a signal can take 12 KB, and the handler takes some more. */
#define ROOM_FOR_HANDLER (16 << 10)
#define LONGEST_STATUS_PATH 48

struct kernel_action {
	uint64_t handler, flags, restorer, mask;
};

enum watch_state {
	NOT_WATCHING,
	WATCHING,
	STATUS_IS_OPEN, /* the handlers are away until the program opens another file */
	GAVE_UP,
};

static enum watch_state state;
static void *own_stack;

/* The default action as the program has set it, for each signal whose handler is ours. */
static struct kernel_action shown[SIGSEGV + 1];

static bool is_watched(int number)
{
	return number > 0 && number <= SIGSEGV && (WATCHED >> number & 1);
}

static long swap_action(int number, const struct kernel_action *wanted, struct kernel_action *old)
{
	return kernel_call(SYS_rt_sigaction, number, wanted, old, sizeof(old->mask));
}

/* Returning makes such a fault happen again, and the kernel then logs it as it would have. */
static bool will_repeat(const siginfo_t *info)
{
	return info->si_code > 0 && info->si_code != SI_KERNEL && info->si_signo != SIGTRAP &&
	       info->si_signo != SIGABRT &&
	       !(info->si_signo == SIGBUS && info->si_code == BUS_MCEERR_AO);
}

static void on_fatal_signal(int number, siginfo_t *info, void *untyped)
{
	ucontext_t *context = untyped;
	struct crash_note note = { .signal = number, .code = info->si_code };
	bool was_sent = info->si_code <= 0;

	/* The first process of a namespace does not die of a signal that is sent. */
	if (was_sent && identity_pid() == 1)
		return;
	signals_hold();
	arch_context_registers(context, note.registers);
	if (was_sent) {
		note.sender = (uint32_t)info->si_pid;
		note.has_address = arch_context_last_fault(context, &note.address);
	} else {
		note.address = (uint64_t)info->si_addr;
		note.has_address = info->si_code != SI_KERNEL;
	}
	crash_notes_write(&note, &context->uc_stack);
	swap_action(number, &(struct kernel_action){}, NULL);
	if (will_repeat(info))
		return;

	/* It is blocked until this handler has returned, which restores the registers. */
	*(uint64_t *)&context->uc_sigmask &= ~(1ULL << (number - 1));
	kernel_call(SYS_rt_tgsigqueueinfo, identity_pid(), identity_tid(), number, info);
}

/* On a small alternate stack, a lack of room would turn any other signal into SIGSEGV. */
static int flags_for(int number)
{
	return SA_SIGINFO | SA_RESTART | (number == SIGSEGV ? SA_ONSTACK : 0);
}

/* If another thread sets an action in between, that is put back. */
static bool replace_action(int number, uint64_t expected, const struct kernel_action *wanted,
			   struct kernel_action *old)
{
	if (swap_action(number, NULL, old) || old->handler != expected ||
	    swap_action(number, wanted, old))
		return false;
	if (old->handler != expected)
		swap_action(number, old, NULL);
	return old->handler == expected;
}

static void add_handlers(void)
{
	uint64_t restorer = arch_signal_restorer();
	struct kernel_action old;

	for (int number = 1; number <= SIGSEGV; number++) {
		const struct kernel_action ours = { (uint64_t)on_fatal_signal,
						    (uint64_t)flags_for(number) |
							    (restorer ? HAS_RESTORER : 0),
						    restorer, 0 };

		if (is_watched(number) && replace_action(number, (uint64_t)SIG_DFL, &ours, &old))
			shown[number] = old;
	}
}

static bool remove_handler(int number)
{
	struct kernel_action old;

	return is_watched(number) &&
	       replace_action(number, (uint64_t)on_fatal_signal, &shown[number], &old);
}

static void remove_handlers(void)
{
	for (int number = 1; number <= SIGSEGV; number++)
		remove_handler(number);
}

static void add_stack(void)
{
	stack_t current;

	if (kernel_call(SYS_sigaltstack, NULL, &current) || !(current.ss_flags & SS_DISABLE) ||
	    !(own_stack = kernel_allocate(OWN_STACK_SIZE)))
		return;
	own_memory_add(own_stack, OWN_STACK_SIZE);
	kernel_call(SYS_mprotect, own_stack, ARCH_LARGEST_PAGE, PROT_NONE);
	kernel_call(SYS_sigaltstack, (&(stack_t){ .ss_sp = own_stack, .ss_size = OWN_STACK_SIZE }));
}

static void remove_stack(void)
{
	stack_t current;

	if (own_stack && !kernel_call(SYS_sigaltstack, NULL, &current) &&
	    current.ss_sp == own_stack)
		kernel_call(SYS_sigaltstack, &(stack_t){ .ss_flags = SS_DISABLE });
}

static bool forbids_handler(uint64_t forbidden)
{
	static const uint16_t needed[] = { SYS_rt_sigaction,      SYS_rt_sigreturn, SYS_gettid,
					   SYS_rt_tgsigqueueinfo, SYS_getpid,       SYS_sigaltstack,
					   SYS_rt_sigprocmask };

	for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
		if (forbidden & sandbox_use_of_number(needed[i]))
			return true;
	return false;
}

static bool can_hide_handlers(void)
{
	bool can_hide = false;

	for (const struct process_module *module = modules_first(); module; module = module->next) {
		if (!module->is_loaded)
			continue;
		if (module->plan->flags & PLAN_OWNS_SIGNALS)
			return false;
		can_hide |= (module->plan->flags & PLAN_LACKS_SIGACTION) != 0;
		for (size_t i = 0;
		     !can_hide && module->change_count && i < module->plan->patch_count; i++)
			can_hide = plan_patches(module->plan)[i].tap == TAP_SIGACTION &&
				   !module->states[i].is_skipped;
	}
	return can_hide;
}

void crash_watch(bool adds_stack)
{
	if (state != NOT_WATCHING || forbids_handler(kernel_forbidden()) || !can_hide_handlers())
		return;
	state = WATCHING;
	add_handlers();
	if (adds_stack)
		add_stack();
}

static void stop(enum watch_state next)
{
	if (state == NOT_WATCHING || state == GAVE_UP)
		return;
	state = next;
	remove_handlers();
	remove_stack();
}

void crash_stop_watching(void)
{
	stop(NOT_WATCHING);
}

void crash_see_filter(uint64_t forbidden)
{
	if (forbids_handler(forbidden))
		stop(GAVE_UP);
}

void crash_see_system_call(uint64_t number)
{
	if (number == SYS_rt_sigaction || number == SYS_sigaltstack)
		stop(GAVE_UP);
}

/* glibc and musl lay this structure out alike. */
int crash_set_action(int number, const void *untyped, void *previous, const struct arch_hook *hook)
{
	int (*real)(int, const void *, void *) = (int (*)(int, const void *, void *))hook->target;
	const struct sigaction *wanted = untyped;
	struct sigaction ours, *old = previous;

	if (wanted && (wanted->sa_flags & SA_ONSTACK) && wanted->sa_sigaction != on_fatal_signal)
		remove_stack();
	if (!is_watched(number))
		return real(number, wanted, old);

	const struct kernel_action before = shown[number];
	bool stands_in = state == WATCHING && wanted && wanted->sa_handler == SIG_DFL;
	uint32_t wanted_flags = stands_in ? (uint32_t)wanted->sa_flags : 0;

	if (stands_in) {
		ours = *wanted;
		ours.sa_sigaction = on_fatal_signal;
		ours.sa_flags = flags_for(number);
	}

	int result = real(number, stands_in ? &ours : wanted, old);

	if (!result && old && old->sa_sigaction == on_fatal_signal) {
		old->sa_handler = SIG_DFL;
		old->sa_flags = (int)before.flags;
		old->sa_restorer = (void (*)(void))before.restorer;
		memcpy(&old->sa_mask, &before.mask, sizeof(before.mask));
	}
	if (!result && stands_in && !swap_action(number, NULL, &shown[number])) {
		shown[number].handler = (uint64_t)SIG_DFL;
		shown[number].flags = wanted_flags | (shown[number].flags & HAS_RESTORER);
	}
	return result;
}

/* A handler of the program's gives up, on an alternate stack that has no room for ours. */
static void see_sending(const struct arch_hook *hook, struct arch_registers *registers, int number)
{
	stack_t alternate;

	if (state != WATCHING || !is_watched(number) ||
	    kernel_call(SYS_sigaltstack, NULL, &alternate) || !(alternate.ss_flags & SS_ONSTACK) ||
	    arch_sp(registers) - (uint64_t)alternate.ss_sp >= ROOM_FOR_HANDLER ||
	    !remove_handler(number))
		return;

	/* Not on this stack, which is nearly full. */
	static struct crash_note note;

	note = (struct crash_note){ .signal = number, .code = SI_TKILL, .sender = identity_pid() };
	memcpy(note.registers, registers->general, sizeof(registers->general));
	note.registers[ARCH_PC_COLUMN] = hook->module->base + hook->patch->address;
	crash_notes_write(&note, &alternate);
}

static bool is_status_file(const char *path)
{
	static const char start[] = "/proc/", end[] = "/status";
	size_t size = kernel_readable_size(path, LONGEST_STATUS_PATH, true);

	return size >= sizeof(start) + sizeof(end) - 1 && !memcmp(path, start, sizeof(start) - 1) &&
	       !memcmp(path + size - sizeof(end), end, sizeof(end));
}

static void see_opening(const char *path)
{
	if (state != WATCHING && state != STATUS_IS_OPEN)
		return;
	if (is_status_file(path)) {
		state = STATUS_IS_OPEN;
		remove_handlers();
	} else if (state == STATUS_IS_OPEN) {
		state = WATCHING;
		add_handlers();
	}
}

void crash_observe(const struct arch_hook *hook, struct arch_registers *registers)
{
	switch (hook->patch->tap) {
	case TAP_SIGACTION:
		*arch_argument(registers, 3) = (uint64_t)hook;
		return;
	case TAP_SIGALTSTACK:
		return remove_stack();
	case TAP_ABORT:
		return see_sending(hook, registers, SIGABRT);
	case TAP_SEND_SIGNAL:
		return see_sending(hook, registers, (int)*arch_argument(registers, 0));
	default:
		return see_opening(
			(const char *)*arch_argument(registers, hook->patch->tap == TAP_OPEN_AT));
	}
}
