/*
 * kernel: system calls without libc, which may be traced, replaced or not yet started.
 * A failure is a negative errno; the program's own errno is never touched.
 */
#pragma once

#include <errno.h>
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

/* Fresh writable memory, or NULL. */
static inline void *kernel_allocate(size_t size)
{
	long address = kernel_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return kernel_failed(address) ? NULL : (void *)address;
}
