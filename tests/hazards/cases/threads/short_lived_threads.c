// Thousands of threads and hundreds of children come and go, each for a single call.
// calls: worker=5300 leaf=5300
#include "hazard.h"

KEEP void *worker(void *seed) { return (void *)(leaf((u64)seed) % 100); }

int main(void)
{
	u64 sum = 0;
	for (int i = 0; i < 5000; i++)
		sum += join_thread(start_thread(worker, i));
	for (u64 i = 0; i < 300; i++) {
		pid_t child = fork();
		if (child == 0)
			_exit((u64)worker((void *)i));
		sum += wait_for(child);
	}
	printf("%lu\n", sum);
}
