// `locks N` serves N requests in each of 4 threads, which share 16 locks.
#include <pthread.h>
#include <stdlib.h>

#define THREADS 4
#define BUCKETS 16

static struct {
	pthread_mutex_t lock;
	long sum;
} buckets[BUCKETS];

__attribute__((noinline)) long mix(long x)
{
	__asm__ volatile("" : "+r"(x));
	return x * 1001 % 65521;
}

__attribute__((noinline)) void serve(long request)
{
	long key = mix(mix(request)) % BUCKETS;

	pthread_mutex_lock(&buckets[key].lock);
	buckets[key].sum += mix(request);
	pthread_mutex_unlock(&buckets[key].lock);
}

static void *work(void *requests)
{
	for (long left = *(long *)requests; left > 0; left--)
		serve(left);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	long requests = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	for (int i = 0; i < BUCKETS; i++)
		pthread_mutex_init(&buckets[i].lock, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, &requests);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
