// Two thousand short threads, eight at a time, reuse stacks and thread-local storage.
// calls: worker=2000 leaf=4000
// nests: worker>leaf
#include "hazard.h"

KEEP void *worker(void *id) { return (void *)(leaf(leaf((u64)id * 1001)) + 1); }

int main(void)
{
	u64 sum = 0;
	for (int batch = 0; batch < 250; batch++) {
		pthread_t threads[8];
		for (int i = 0; i < 8; i++)
			threads[i] = start_thread(worker, batch * 8 + i);
		for (int i = 0; i < 8; i++)
			sum += join_thread(threads[i]);
	}
	printf("%lu\n", sum);
}
