#include "libmcount/kernel.h"

#include "wire/pool.h"
#include "wire/sandbox.h"

#define MOST_SPINS 20000000

static uint64_t *refused;

/*
 * A caller counts itself and then loads `forbidden`; kernel_forbid() stores that, and
 * kernel_await_calls() then loads the count. So the call sees the new mask, or it is waited for.
 */
static uint64_t forbidden;
static uint32_t calls_begun;

long kernel_call_if_safe(long number, long a, long b, long c, long d, long e, long f)
{
	long result = -EPERM;

	shared_add(&calls_begun, 1);

	uint64_t use = __atomic_load_n(&forbidden, __ATOMIC_SEQ_CST);

	if (unlikely(use))
		use &= sandbox_use_of(number, (const long[]){ a, b, c, d, e, f });
	if (likely(!use))
		result = arch_system_call(number, a, b, c, d, e, f);
	else if (refused && !(shared_load(refused) & use))
		__atomic_fetch_or(refused, use, __ATOMIC_RELAXED);
	shared_add(&calls_begun, -1);
	return result;
}

void kernel_forbid(uint64_t uses)
{
	__atomic_fetch_or(&forbidden, uses, __ATOMIC_SEQ_CST);
}

uint64_t kernel_forbidden(void)
{
	return shared_load(&forbidden);
}

void kernel_count_refusals_in(uint64_t *uses)
{
	refused = uses;
}

/* The spinning has a limit, because a thread may sleep in its call, or have done so at a fork. */
void kernel_await_calls(void)
{
	for (int spins = 0; spins < MOST_SPINS && shared_load(&calls_begun); spins++)
		continue;
}

size_t kernel_readable_size(const void *start, size_t size, bool is_text)
{
	const char *bytes = start;

	for (size_t at = 0; at < size; at++) {
		uint64_t address = (uint64_t)start + at;

		/* With an invalid first argument, this only tries to read a word. */
		if ((!at || address % ARCH_PAGE_SIZE == 0) &&
		    (address < ARCH_PAGE_SIZE ||
		     kernel_call(SYS_rt_sigprocmask, -1, align_down(address, 8), 0, 8) == -EFAULT))
			return at;
		if (is_text && !bytes[at])
			return at + 1;
	}
	return size;
}
