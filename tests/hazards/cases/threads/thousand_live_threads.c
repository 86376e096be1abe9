// 1500 threads are inside traced calls at the same time.
// calls: worker=1500 leaf=3000
// nests: worker>leaf
#include "hazard.h"

#define THREADS 1500

static pthread_barrier_t all_here;

KEEP void *worker(void *seed)
{
	u64 x = leaf((u64)seed);
	pthread_barrier_wait(&all_here);
	return (void *)(leaf(x) + 1);
}

int main(void)
{
	static pthread_t threads[THREADS];
	u64 sum = 0;
	pthread_barrier_init(&all_here, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		threads[i] = start_thread(worker, i);
	for (int i = 0; i < THREADS; i++)
		sum += join_thread(threads[i]);
	printf("%lu\n", sum);
}
