// Threads throw at once, through tail calls and through libc's qsort.
// calls: worker=4 sort=800 compare=800 forward=800 thrower=800 leaf=800
// nests: worker>sort sort>compare compare>forward forward>thrower worker>leaf
#include "hazard.h"

static void (*volatile sort_array)(void *, size_t, size_t,
				   int (*)(const void *, const void *)) = qsort;

KEEP int thrower(int i) { throw i * 1001; }
KEEP int forward(int i) { return thrower(i * 1003); }
KEEP int compare(const void *a, const void *) { return forward(*(const int *)a + 1001); }

KEEP int sort(int i)
{
	int pair[] = { i, i };
	sort_array(pair, 2, sizeof(int), compare);
	return pair[0];
}

KEEP void *worker(void *)
{
	u64 sum = 0;
	for (int i = 0; i < 200; i++) {
		try {
			sort(i);
		} catch (int value) {
			sum += leaf(value);
		}
	}
	return (void *)sum;
}

int main()
{
	pthread_t threads[4];
	for (auto &thread : threads)
		thread = start_thread(worker, 0);
	for (auto thread : threads)
		printf("%lu\n", join_thread(thread));
}
