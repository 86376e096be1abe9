// `threads N CALLS` makes that many calls in all, shared among N threads.
#include <pthread.h>
#include <stdlib.h>

#define MOST_THREADS 64

__attribute__((noinline)) long step(long x)
{
	__asm__ volatile("" : "+r"(x));
	return x * 1001;
}

static void *work(void *calls)
{
	for (long left = *(long *)calls; left > 0; left--)
		step(left);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[MOST_THREADS];
	long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;

	if (count < 1 || count > MOST_THREADS)
		return 1;

	long calls = strtol(argv[2], NULL, 10) / count;

	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, &calls);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
