// Threads on 16 KiB stacks, with 4 KiB in use, leave little room for hooks or thread-local data.
// Where the smallest stack is larger, the excess is in use too.
// calls: worker=4 leaf=400000
#include "hazard.h"

static size_t excess;

KEEP void *worker(void *id)
{
	volatile u64 used[512 + excess / sizeof(u64)];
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
	excess = PTHREAD_STACK_MIN > 16384 ? PTHREAD_STACK_MIN - 16384 : 0;
	CHECK(pthread_attr_setstacksize(&attributes, 16384 + excess) == 0);
	for (u64 i = 0; i < 4; i++) {
		pthread_t thread;
		CHECK(pthread_create(&thread, &attributes, worker, (void *)i) == 0);
		printf("%lu\n", join_thread(thread));
	}
}
