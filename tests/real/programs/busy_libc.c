/* Threads come and go, allocate, sort, jump and fork, and check their results until SIGTERM. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define COUNT 200

static volatile sig_atomic_t has_ended;

static void end(int number)
{
	has_ended = number;
}

static void check(int condition)
{
	if (!condition)
		abort();
}

KEEP static int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

KEEP static void sort_numbers(void)
{
	int *numbers = malloc(COUNT * sizeof(*numbers));

	check(numbers != NULL);
	for (int i = 0; i < COUNT; i++)
		numbers[i] = i * 77 % COUNT;
	qsort(numbers, COUNT, sizeof(*numbers), compare);
	for (int i = 0; i < COUNT; i++)
		check(numbers[i] == i);
	free(numbers);
}

KEEP static void jump_back(jmp_buf place)
{
	longjmp(place, 1);
}

KEEP static void jump(void)
{
	jmp_buf place;

	if (!setjmp(place))
		jump_back(place);
}

KEEP static void *work(void *unused)
{
	for (int i = 0; i < 10; i++) {
		sort_numbers();
		jump();
	}
	usleep(500);
	return unused;
}

KEEP static void work_in_child(void)
{
	pid_t child = fork();
	int status = -1;

	if (!child) {
		sort_numbers();
		_exit(0);
	}
	check(waitpid(child, &status, 0) == child && !status);
}

int main(void)
{
	unsigned long rounds = 0;

	sigaction(SIGTERM, &(struct sigaction){ .sa_handler = end, .sa_flags = SA_RESTART }, NULL);
	dprintf(STDOUT_FILENO, "ready\n");
	for (; !has_ended; rounds++) {
		pthread_t threads[3];

		for (int i = 0; i < 3; i++)
			check(!pthread_create(&threads[i], NULL, work, NULL));
		for (int i = 0; i < 3; i++)
			check(!pthread_join(threads[i], NULL));
		if (rounds % 16 == 0)
			work_in_child();
	}
	printf("%lu rounds\n", rounds);
	return 0;
}
