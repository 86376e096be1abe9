/*
 * kernel: system calls without libc, which may be traced, replaced or not yet started.
 * A failure is a negative errno; the program's own errno is never touched.
 */
#pragma once

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/arch.h"

#define KERNEL_CALL_PADDED(number, a, b, c, d, e, f, ...)                                          \
	arch_system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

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

/* Returns the mask to restore. Faults stay deliverable: the kernel kills for a blocked one. */
static inline uint64_t signals_hold(void)
{
	const uint64_t faults = 1 << SIGSEGV | 1 << SIGBUS | 1 << SIGILL | 1 << SIGFPE |
				1 << SIGTRAP | 1U << SIGSYS;
	uint64_t held = ~(faults >> 1), before = 0;

	kernel_call(SYS_rt_sigprocmask, SIG_BLOCK, &held, &before, sizeof(held));
	return before;
}

static inline void signals_restore(uint64_t mask)
{
	kernel_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof(mask));
}
