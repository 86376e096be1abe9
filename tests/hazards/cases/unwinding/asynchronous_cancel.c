// Threads are cancelled at any instruction, the tracer's included, and unwind from there.
// needs: glibc
// calls: worker=50 release=50
// flags: -fexceptions -fasynchronous-unwind-tables
#include "hazard.h"
#include <semaphore.h>

static sem_t spinning;
static int released;

KEEP void release(int *unused) { released++; }

KEEP void spin(void)
{
	sem_post(&spinning);
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (u64 x = 0;;)
		x = leaf(x);
}

static void (*volatile may_unwind)(void) = spin;

KEEP void *worker(void *unused)
{
	__attribute__((cleanup(release))) int guard = 0;
	may_unwind();
	return NULL;
}

int main(void)
{
	sem_init(&spinning, 0, 0);
	for (int i = 0; i < 50; i++) {
		pthread_t thread = start_thread(worker, 0);
		sem_wait(&spinning);
		usleep(100);
		pthread_cancel(thread);
		join_thread(thread);
	}
	printf("%d\n", released);
	return released != 50;
}
