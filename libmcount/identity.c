#include "libmcount/identity.h"

#include "arch/thread_table.h"
#include "libmcount/kernel.h"

int64_t arch_id_at;
static uint32_t known_pid;

static void find_offset(uint32_t tid)
{
	static const struct {
		int from, to;
	} places[] = { ARCH_THREAD_ID_PLACES };
	uint64_t pointer = arch_thread_pointer();

	for (size_t i = 0; tid && !arch_id_at && i < ARRAY_SIZE(places); i++) {
		size_t size = kernel_readable_size((const char *)pointer + places[i].from,
						   (size_t)(places[i].to - places[i].from), false);

		for (int at = places[i].from; !arch_id_at && at < places[i].from + (int)size;
		     at += 4)
			if (arch_thread_word(at) == tid)
				arch_id_at = at;
	}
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
	return tid > 0 ? (uint32_t)tid : arch_id_at ? arch_thread_word(arch_id_at) : 0;
}

uint32_t identity_tid_at(uint64_t thread_pointer)
{
	identity_tid();

	const uint32_t *place = (const uint32_t *)(thread_pointer + (uint64_t)arch_id_at);

	return arch_id_at && kernel_readable_size(place, sizeof(*place), false) == sizeof(*place)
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
