// The process ends while other threads are making calls as fast as they can.
// calls: spin=4 finish=1 leaf=1000
// status: 9
#include "hazard.h"

static pthread_barrier_t started;

KEEP u64 churn(u64 x) { return x * 1001 + 1; }

KEEP void *spin(void *seed)
{
	pthread_barrier_wait(&started);
	for (u64 x = (u64)seed;;)
		x = churn(x);
}

KEEP void finish(u64 x)
{
	for (int i = 0; i < 1000; i++)
		x = leaf(x);
	printf("%lu\n", x);
	exit(9);
}

int main(void)
{
	pthread_barrier_init(&started, NULL, 5);
	for (int i = 0; i < 4; i++)
		start_thread(spin, i);
	pthread_barrier_wait(&started);
	finish(1);
}
