#include "libmcount/taps/locks.h"

#include <errno.h>

#include "libmcount/module.h"
#include "libmcount/sites.h"
#include "libmcount/stream.h"
#include "wire/lock.h"

/* No function that takes a lock has more than four arguments. */
#define HOOK_ARGUMENT 4

typedef int lock_function(uint64_t lock, uint64_t second, uint64_t third, uint64_t fourth);

static enum lock_action action_of(const struct arch_hook *hook)
{
	return (uint8_t)hook->patch->companion;
}

static enum lock_kind kind_of(const struct arch_hook *hook)
{
	return (uint8_t)(hook->patch->companion >> 8);
}

/* LOCK_ACQUIRE stands for a function that only tries. */
static bool needs_result(const struct arch_hook *hook)
{
	return action_of(hook) == LOCK_REQUEST || action_of(hook) == LOCK_ACQUIRE;
}

static void note(enum lock_action action, enum lock_kind kind, uint64_t lock, uint64_t caller)
{
	const struct lock_note details = { caller, action, kind };

	stream_write_note(NOTE_LOCK, lock & EVENT_FIELD_MASK, &details, sizeof(details));
}

static int take_lock(uint64_t lock, uint64_t second, uint64_t third, uint64_t fourth,
		     const struct arch_hook *hook)
{
	lock_function *real = (lock_function *)hook->target;
	uint64_t caller =
		sites_true_address(arch_plain_address((uint64_t)__builtin_return_address(0)));
	enum lock_kind kind = kind_of(hook);
	bool may_wait = action_of(hook) == LOCK_REQUEST;

	/* Before glibc 2.34, libc's function only jumps to libpthread's. */
	if (is_own_address(caller))
		return real(lock, second, third, fourth);
	if (may_wait)
		note(LOCK_REQUEST, kind, lock, caller);
	if (kind == LOCK_CONDITION)
		note(LOCK_RELEASE, LOCK_MUTEX, second, caller);

	int result = real(lock, second, third, fourth);

	if (!result || result == EOWNERDEAD)
		note(LOCK_ACQUIRE, kind, lock, caller);
	else if (may_wait)
		note(LOCK_GIVE_UP, kind, lock, caller);
	if (kind == LOCK_CONDITION && result != EPERM && result != ENOTRECOVERABLE)
		note(LOCK_ACQUIRE, LOCK_MUTEX, second, caller);
	return result;
}

void locks_observe(const struct arch_hook *hook, struct arch_registers *registers)
{
	if (needs_result(hook))
		*arch_argument(registers, HOOK_ARGUMENT) = (uint64_t)hook;
	else
		note(action_of(hook), kind_of(hook), *arch_argument(registers, 0),
		     sites_true_address(*arch_return_address(registers)));
}

uint64_t locks_target(const struct arch_hook *hook)
{
	return needs_result(hook) ? (uint64_t)take_lock : hook->target;
}
