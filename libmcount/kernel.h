/*
 * kernel: system calls without libc, which may be traced, replaced or not yet started.
 * A failure is a negative errno; the program's own errno is never touched. A call that the
 * program's seccomp filter might punish is not made, and fails with EPERM.
 */
#pragma once

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/arch.h"

long kernel_call_if_safe(long number, long a, long b, long c, long d, long e, long f);

/* These are masks of wire/sandbox.h. What is forbidden stays so. */
void kernel_forbid(uint64_t uses);
uint64_t kernel_forbidden(void);

/* Each use that is left out from now on is added there. */
void kernel_count_refusals_in(uint64_t *uses);

/* Waits, for a short time at most, until other threads have finished the calls that they began. */
void kernel_await_calls(void);

/* How many of these bytes can be read, up to and with a NUL if `is_text`. */
size_t kernel_readable_size(const void *start, size_t size, bool is_text);

#define KERNEL_CALL_PADDED(number, a, b, c, d, e, f, ...)                                          \
	kernel_call_if_safe(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e),         \
			    (long)(f))

/* kernel_call(SYS_name, up to six arguments) */
#define kernel_call(...) KERNEL_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0)

static inline bool kernel_failed(long result)
{
	return (unsigned long)result > -4096UL;
}

/* The kernel refuses even an empty range unless it starts on a page. */
static inline size_t kernel_page_size(void)
{
	size_t size = ARCH_PAGE_SIZE;

	while (size < ARCH_LARGEST_PAGE && kernel_call(SYS_mprotect, size) == -EINVAL)
		size *= 2;
	return size;
}

/* Fresh writable memory, or NULL. */
static inline void *kernel_allocate(size_t size)
{
	long address = kernel_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return kernel_failed(address) ? NULL : (void *)address;
}

/* No real mask has this value, for SIGKILL cannot be blocked. */
#define SIGNALS_NOT_HELD UINT64_MAX

/* Returns the mask to restore. Faults stay deliverable: the kernel kills for a blocked one. */
static inline uint64_t signals_hold(void)
{
	const uint64_t faults = 1 << SIGSEGV | 1 << SIGBUS | 1 << SIGILL | 1 << SIGFPE |
				1 << SIGTRAP | 1U << SIGSYS;
	uint64_t held = ~(faults >> 1), before = SIGNALS_NOT_HELD;

	kernel_call(SYS_rt_sigprocmask, SIG_BLOCK, &held, &before, sizeof(held));
	return before;
}

static inline void signals_restore(uint64_t mask)
{
	if (mask != SIGNALS_NOT_HELD)
		kernel_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof(mask));
}
