// The main thread ends, and the others go on: they start threads and load a library after it.
// needs: dlopen
// calls: main=1 survivor=1 latecomer=1 leaf=100000
// nests: survivor>leaf latecomer>leaf
// status: 5
#include "hazard.h"

KEEP void *latecomer(void *seed)
{
	u64 x = (u64)seed;
	for (int i = 0; i < 50000; i++)
		x = leaf(x);
	return (void *)(x + 1);
}

KEEP void *survivor(void *main_thread)
{
	u64 x = join_thread((pthread_t)main_thread);
	usleep(100000);
	CHECK(dlopen("libm.so.6", RTLD_NOW));
	for (int i = 0; i < 50000; i++)
		x = leaf(x);
	printf("%lu\n", join_thread(start_thread(latecomer, x)));
	exit(5);
}

int main(void)
{
	start_thread(survivor, pthread_self());
	pthread_exit(NULL);
}
