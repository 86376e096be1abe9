#include "libmcount/identity.h"

#include "libmcount/kernel.h"

static int tid_offset; /* from the thread pointer, or 0 */
static uint32_t known_pid;

static uint32_t word_at(int offset)
{
	return *(const uint32_t *)(arch_thread_pointer() + (uint64_t)offset);
}

void identity_start(void)
{
	known_pid = identity_pid();

	/* Without gettid(), the search succeeds in a process's first thread only. */
	uint32_t tid = identity_tid() ?: known_pid;

	for (int at = ARCH_THREAD_ID_FROM; tid && !tid_offset && at < ARCH_THREAD_ID_TO; at += 4)
		tid_offset = word_at(at) == tid ? at : 0;
}

uint32_t identity_tid(void)
{
	long tid = kernel_call(SYS_gettid);

	return tid > 0 ? (uint32_t)tid : tid_offset ? word_at(tid_offset) : 0;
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
