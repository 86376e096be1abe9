#include "libmcount/capture/capture_memory.h"

#include <sys/uio.h>

#include "libmcount/imports.h"
#include "libmcount/kernel.h"

enum {
	STRING_STEP = 512,
	NO_SUCH_MASK_OPERATION = -1,
	KERNEL_MASK_SIZE = 8,
};

enum access {
	ACCESS_NONE,
	ACCESS_DIRECT,
	ACCESS_COPIED,
};

/* The kernel reads the mask before it looks at the operation, and so changes nothing. */
static bool is_readable(uint64_t address)
{
	return kernel_call(SYS_rt_sigprocmask, NO_SUCH_MASK_OPERATION,
			   align_down(address, KERNEL_MASK_SIZE), NULL,
			   KERNEL_MASK_SIZE) == -EINVAL;
}

/*
 * For bytes within one page. Another thread could unmap it between a test and the read, so then
 * the kernel does the copying. Otherwise the test is faster, and sandboxes allow its system call.
 */
static enum access reach(uint8_t *out, uint64_t address, size_t size, uint64_t stack)
{
	if (address < ARCH_PAGE_SIZE)
		return ACCESS_NONE;
	if ((address ^ stack) < ARCH_PAGE_SIZE)
		return ACCESS_DIRECT;
	if (!&__libc_single_threaded || !__libc_single_threaded) {
		struct iovec to = { out, size }, from = { (void *)address, size };
		long copied = kernel_call(SYS_process_vm_readv, kernel_call(SYS_gettid), &to, 1,
					  &from, 1, 0);

		if (copied == (long)size)
			return ACCESS_COPIED;
		if (copied == -EFAULT)
			return ACCESS_NONE;
	}
	return is_readable(address) ? ACCESS_DIRECT : ACCESS_NONE;
}

static size_t within_page(uint64_t address, size_t size)
{
	return MIN(size, ARCH_PAGE_SIZE - address % ARCH_PAGE_SIZE);
}

static void copy_directly(uint8_t *out, const uint8_t *from, size_t size)
{
	size_t at = 0;

	for (; at + 8 <= size; at += 8)
		__builtin_memcpy(out + at, from + at, 8);
	for (; at < size; at++)
		out[at] = from[at];
}

size_t capture_copy_some(uint8_t *out, uint64_t address, size_t size, uint64_t stack)
{
	size_t done = 0;

	while (done < size) {
		size_t step = within_page(address + done, size - done);
		enum access access = reach(out + done, address + done, step, stack);

		if (access == ACCESS_NONE)
			break;
		if (access == ACCESS_DIRECT)
			copy_directly(out + done, (const uint8_t *)address + done, step);
		done += step;
	}
	return done;
}

enum capture_status capture_copy_string(uint8_t *out, uint64_t address, size_t limit,
					uint64_t stack, size_t *length)
{
	size_t done = 0;
	uint8_t next = 0;

	while (done < limit) {
		size_t step = within_page(address + done, MIN(limit - done, STRING_STEP));
		enum access access = reach(out + done, address + done, step, stack);
		const uint8_t *from = access == ACCESS_DIRECT ? (const uint8_t *)address : out;

		*length = done;
		if (access == ACCESS_NONE)
			return done ? CAPTURE_CUT : CAPTURE_FAILED;
		for (size_t end = done + step; done < end; done++) {
			if (!(out[done] = from[done])) {
				*length = done;
				return CAPTURE_WHOLE;
			}
		}
	}
	*length = done;
	if (!capture_copy(&next, address + done, 1, stack))
		return done ? CAPTURE_CUT : CAPTURE_FAILED;
	return next ? CAPTURE_CUT : CAPTURE_WHOLE;
}
