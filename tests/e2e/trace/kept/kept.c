// The program that each kept recording was made of, in this folder:
//   gcc -g -O0 -o kept kept.c && calltrail record -d format-N -P . -a -T leaf@read=page-fault
//   ./kept
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct point {
	int x;
	double y;
};

static jmp_buf back;

static void leaf(void)
{
}

static int nest(int levels)
{
	return levels ? nest(levels - 1) + 1 : 0;
}

static double play(int number, const char *text, struct point point)
{
	if (!*text)
		longjmp(back, 1);
	return point.y * number;
}

static void *worker(void *unused)
{
	usleep(100);
	return unused;
}

int main(void)
{
	pthread_t thread;

	play(-3, "two\nlines", (struct point){ 1, 0.5 });
	if (!setjmp(back))
		play(1, "", (struct point){});
	nest(2);
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
	if (!fork())
		leaf();
	wait(NULL);
	exit(0);
}
