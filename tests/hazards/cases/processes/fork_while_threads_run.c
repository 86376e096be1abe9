// One thread forks while others are in the middle of traced calls; children start threads too.
// calls: busy=3 in_child=20 leaf=602000
#include "hazard.h"

KEEP void *busy(void *seed)
{
	u64 x = (u64)seed;
	for (int i = 0; i < 200000; i++)
		x = leaf(x);
	return (void *)(x + 1);
}

KEEP void *in_child(void *seed)
{
	u64 x = (u64)seed;
	for (int i = 0; i < 100; i++)
		x = leaf(x);
	return (void *)(x % 100);
}

int main(void)
{
	pthread_t threads[3];
	for (int i = 0; i < 3; i++)
		threads[i] = start_thread(busy, i);
	for (int i = 0; i < 20; i++) {
		pid_t child = fork();
		if (child == 0)
			_exit(join_thread(start_thread(in_child, i)));
		printf("%d\n", wait_for(child));
	}
	for (int i = 0; i < 3; i++)
		printf("%lu\n", join_thread(threads[i]));
}
