// Destructors of thread keys run after the thread's body, in every round that libc grants.
// calls: worker=50 destroy=200 leaf=200
// nests: destroy>leaf
#include "hazard.h"

static pthread_key_t key;
static u64 sum;

KEEP void destroy(void *rounds)
{
	sum += leaf((u64)rounds);
	pthread_setspecific(key, (char *)rounds - 1);
}

KEEP void *worker(void *rounds) { return (void *)(u64)pthread_setspecific(key, rounds); }

int main(void)
{
	pthread_key_create(&key, destroy);
	for (int i = 0; i < 50; i++)
		join_thread(start_thread(worker, 4));
	printf("%lu\n", sum);
}
