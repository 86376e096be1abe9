// Threads on 16 KiB stacks, with 4 KiB in use, leave little room for hooks or thread-local data.
// calls: worker=4 leaf=400000
#include "hazard.h"

KEEP void *worker(void *id)
{
	volatile u64 used[512];
	for (int i = 0; i < 512; i++)
		used[i] = (u64)id;
	for (int i = 0; i < 100000; i++)
		used[i % 512] = leaf(used[(i + 511) % 512]);
	return (void *)used[0];
}

int main(void)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	SKIP_UNLESS(pthread_attr_setstacksize(&attributes, 16384) == 0);
	for (u64 i = 0; i < 4; i++) {
		pthread_t thread;
		CHECK(pthread_create(&thread, &attributes, worker, (void *)i) == 0);
		printf("%lu\n", join_thread(thread));
	}
}
