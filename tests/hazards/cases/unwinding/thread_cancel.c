// Cancellation unwinds traced frames from inside libc and must run their cleanup handlers.
// calls: worker=4 blocked=4 cleanup=8
// flags: -fexceptions
#include "hazard.h"

static pthread_barrier_t ready;

KEEP void cleanup(void *name) { printf("cleanup of %s\n", (char *)name); }

KEEP void blocked(void)
{
	pthread_cleanup_push(cleanup, "blocked");
	pthread_barrier_wait(&ready);
	for (;;)
		pause();
	pthread_cleanup_pop(0);
}

KEEP void *worker(void *unused)
{
	pthread_cleanup_push(cleanup, "worker");
	blocked();
	pthread_cleanup_pop(0);
	return unused;
}

int main(void)
{
	pthread_barrier_init(&ready, NULL, 2);
	for (int i = 0; i < 4; i++) {
		pthread_t thread = start_thread(worker, 0);
		pthread_barrier_wait(&ready);
		pthread_cancel(thread);
		CHECK(join_thread(thread) == (u64)PTHREAD_CANCELED);
	}
}
