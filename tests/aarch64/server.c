// Answers lines from a pipe, while other threads compute, sleep and wait. Without a pipe, it only
// computes.
#include "hazard.h"
#include <sys/epoll.h>

static volatile int is_done;

KEEP double spin(double x)
{
	return (double)(leaf((u64)x) % 1000) + 0.5;
}

// Its sums stay in vector registers, which the attach must not disturb.
KEEP void *compute(void *rounds)
{
	double one = 0, two = 0;

	for (u64 i = 0; rounds ? i < (u64)rounds : !is_done; i++) {
		double x = spin((double)i);

		for (int j = 0; j < 2000; j++) {
			one += x;
			two += 2 * x;
		}
		CHECK(two == 2 * one);
	}
	return NULL;
}

KEEP void *doze(void *unused)
{
	while (!is_done)
		CHECK(usleep(300000) == 0);
	return unused;
}

KEEP void *watch(void *unused)
{
	int poller = epoll_create1(0);

	while (!is_done)
		CHECK(epoll_wait(poller, &(struct epoll_event){}, 1, 300) == 0);
	return unused;
}

static unsigned first_words[2];

KEEP void handle(const char *line)
{
	int is_patched = memcmp(first_words, (void *)handle, sizeof first_words) != 0;

	printf("%s %s", is_patched ? "traced" : "untraced", line);
	fflush(stdout);
}

KEEP void serve(FILE *requests)
{
	for (char line[64]; fgets(line, sizeof line, requests) && strcmp(line, "quit\n") != 0;)
		handle(line);
	handle("at the end\n");
	NO_TAIL_CALL();
}

int main(int count, char **arguments)
{
	if (count < 2)
		return compute((void *)3000) != NULL;

	pthread_t threads[] = { start_thread(compute, 0), start_thread(doze, 0),
				start_thread(watch, 0) };
	FILE *requests = fopen(arguments[1], "r+");

	memcpy(first_words, (void *)handle, sizeof first_words);
	puts("ready");
	fflush(stdout);
	serve(requests);
	is_done = 1;
	for (int i = 0; i < 3; i++)
		join_thread(threads[i]);
}
