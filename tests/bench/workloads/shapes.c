// Recordings of an unusual shape: `shapes threads N` and `shapes depth N`.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define CALLS_IN_THREAD 100
#define STACK_PER_LEVEL 128
#define LEAST_STACK (256 << 10)

static pthread_barrier_t all_alive;

__attribute__((noinline)) long descend(long levels)
{
	long depth = levels ? descend(levels - 1) + 1 : 0;

	__asm__ volatile("" : "+r"(depth)); // keeps the call from becoming a loop
	return depth;
}

static void *run(void *levels)
{
	descend(*(long *)levels);
	pthread_barrier_wait(&all_alive);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	long size = atol(argv[2]), count = strcmp(argv[1], "threads") == 0 ? size : 1;
	long levels = count > 1 ? CALLS_IN_THREAD : size;
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t attributes;

	pthread_barrier_init(&all_alive, NULL, count);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, LEAST_STACK + STACK_PER_LEVEL * levels);
	for (long i = 0; i < count; i++) {
		if (pthread_create(&threads[i], &attributes, run, &levels) != 0)
			exit(1);
	}
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return 0;
}
