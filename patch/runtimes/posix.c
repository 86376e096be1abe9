/* posix: the functions that any libc has, and that tell of exits, crashes and locks. */
#include "patch/runtimes/runtimes.h"
#include "patch/runtimes/tap_search.h"
#include "wire/lock.h"

static bool is_in(const struct elf_file *file, const struct symbols *symbols)
{
	return runtime_is_in(&glibc_runtime, file, symbols) ||
	       runtime_is_in(&musl_runtime, file, symbols);
}

/* glibc's TAP_EXIT comes first, and so takes the place of the tap on _exit if it is wanted. */
static const struct runtime_tap taps[] = {
	{ "_exit", .tap = TAP_EXIT_STATUS },       { "sigaction", .tap = TAP_SIGACTION },
	{ "sigaltstack", .tap = TAP_SIGALTSTACK }, { "abort", .tap = TAP_ABORT },
	{ "raise", .tap = TAP_SEND_SIGNAL },       { "open", .tap = TAP_OPEN },
	{ "openat", .tap = TAP_OPEN_AT },          {},
};

/* LOCK_ACQUIRE stands for a function that only tries. */
static const struct {
	const char *name;
	enum lock_action action;
	enum lock_kind kind;
} lock_functions[] = {
	{ "pthread_mutex_lock", LOCK_REQUEST, LOCK_MUTEX },
	{ "pthread_mutex_timedlock", LOCK_REQUEST, LOCK_MUTEX },
	{ "pthread_mutex_clocklock", LOCK_REQUEST, LOCK_MUTEX },
	{ "pthread_mutex_trylock", LOCK_ACQUIRE, LOCK_MUTEX },
	{ "pthread_mutex_unlock", LOCK_RELEASE, LOCK_MUTEX },
	{ "pthread_mutex_destroy", LOCK_DESTROY, LOCK_MUTEX },
	{ "pthread_spin_lock", LOCK_REQUEST, LOCK_SPIN },
	{ "pthread_spin_trylock", LOCK_ACQUIRE, LOCK_SPIN },
	{ "pthread_spin_unlock", LOCK_RELEASE, LOCK_SPIN },
	{ "pthread_rwlock_rdlock", LOCK_REQUEST, LOCK_FOR_READING },
	{ "pthread_rwlock_timedrdlock", LOCK_REQUEST, LOCK_FOR_READING },
	{ "pthread_rwlock_clockrdlock", LOCK_REQUEST, LOCK_FOR_READING },
	{ "pthread_rwlock_tryrdlock", LOCK_ACQUIRE, LOCK_FOR_READING },
	{ "pthread_rwlock_wrlock", LOCK_REQUEST, LOCK_FOR_WRITING },
	{ "pthread_rwlock_timedwrlock", LOCK_REQUEST, LOCK_FOR_WRITING },
	{ "pthread_rwlock_clockwrlock", LOCK_REQUEST, LOCK_FOR_WRITING },
	{ "pthread_rwlock_trywrlock", LOCK_ACQUIRE, LOCK_FOR_WRITING },
	{ "pthread_rwlock_unlock", LOCK_RELEASE, LOCK_FOR_READING },
	{ "pthread_cond_wait", LOCK_REQUEST, LOCK_CONDITION },
	{ "pthread_cond_timedwait", LOCK_REQUEST, LOCK_CONDITION },
	{ "pthread_cond_clockwait", LOCK_REQUEST, LOCK_CONDITION },
	{ "pthread_cond_signal", LOCK_SIGNAL, LOCK_CONDITION },
	{ "pthread_cond_broadcast", LOCK_BROADCAST, LOCK_CONDITION },
	{ "pthread_cond_destroy", LOCK_DESTROY, LOCK_CONDITION },
	{ "sem_wait", LOCK_REQUEST, LOCK_SEMAPHORE },
	{ "sem_timedwait", LOCK_REQUEST, LOCK_SEMAPHORE },
	{ "sem_clockwait", LOCK_REQUEST, LOCK_SEMAPHORE },
	{ "sem_post", LOCK_SIGNAL, LOCK_SEMAPHORE },
	/* In musl, C11's may go through none of the above. mtx_unlock() always does. */
	{ "mtx_lock", LOCK_REQUEST, LOCK_MUTEX },
	{ "mtx_timedlock", LOCK_REQUEST, LOCK_MUTEX },
	{ "mtx_trylock", LOCK_ACQUIRE, LOCK_MUTEX },
	{ "cnd_wait", LOCK_REQUEST, LOCK_CONDITION },
	{ "cnd_timedwait", LOCK_REQUEST, LOCK_CONDITION },
	{ "cnd_signal", LOCK_SIGNAL, LOCK_CONDITION },
	{ "cnd_broadcast", LOCK_BROADCAST, LOCK_CONDITION },
};

static void find_other_taps(struct tap_search *search)
{
	for (size_t i = 0; search->taps_locks && i < ARRAY_SIZE(lock_functions); i++)
		tap_search_add(search,
			       (struct runtime_tap){ lock_functions[i].name, .tap = TAP_LOCK },
			       lock_operation(lock_functions[i].action, lock_functions[i].kind));
}

const struct runtime posix_runtime = {
	.is_in = is_in,
	.taps = taps,
	.find_other_taps = find_other_taps,
};
