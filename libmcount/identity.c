#include "libmcount/identity.h"

#include "libmcount/kernel.h"

static int tid_offset; /* from the thread pointer, or 0 */
static uint32_t known_pid;

static uint32_t word_at(int offset)
{
	return *(const uint32_t *)(arch_thread_pointer() + (uint64_t)offset);
}

static void find_offset(uint32_t tid)
{
	for (int at = ARCH_THREAD_ID_FROM; tid && !tid_offset && at < ARCH_THREAD_ID_TO; at += 4)
		tid_offset = word_at(at) == tid ? at : 0;
}

void identity_start(void)
{
	known_pid = identity_pid();
	identity_tid();
}

/* Before glibc 2.34 the first thread's id is stored only after libmcount has started. */
uint32_t identity_tid(void)
{
	long tid = kernel_call(SYS_gettid);

	/* Without gettid(), the search succeeds in a process's first thread only. */
	find_offset(tid > 0 ? (uint32_t)tid : known_pid);
	return tid > 0 ? (uint32_t)tid : tid_offset ? word_at(tid_offset) : 0;
}

uint32_t identity_tid_at(uint64_t thread_pointer)
{
	identity_tid();

	const uint32_t *place = (const uint32_t *)(thread_pointer + (uint64_t)tid_offset);

	return tid_offset && kernel_readable_size(place, sizeof(*place), false) == sizeof(*place)
		       ? *place
		       : 0;
}

uint32_t identity_pid(void)
{
	long pid = kernel_call(SYS_getpid);

	return pid > 0 ? (uint32_t)pid : known_pid;
}

void identity_note_fork(void)
{
	known_pid = identity_tid();
	known_pid = identity_pid();
}
