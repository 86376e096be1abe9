// A timer's handler switches coroutines, so one may be suspended anywhere in the tracer's code.
// needs: glibc
// calls: coroutine=2 leaf=600000
#include "hazard.h"
#include <sys/time.h>
#include <ucontext.h>

static ucontext_t scheduler, contexts[2];
static char stacks[2][1 << 17];
static volatile int current, finished[2];
static u64 results[2];

KEEP void on_timer(int number) { swapcontext(&contexts[current], &scheduler); }

KEEP void coroutine(int id)
{
	sigset_t timer;
	sigemptyset(&timer);
	sigaddset(&timer, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &timer, NULL);
	for (int i = 0; i < 300000; i++)
		results[id] = leaf(results[id] + id);
	sigprocmask(SIG_BLOCK, &timer, NULL);
	finished[id] = 1;
}

int main(void)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	signal(SIGALRM, on_timer);
	for (int id = 0; id < 2; id++) {
		getcontext(&contexts[id]);
		contexts[id].uc_stack =
			(stack_t){ .ss_sp = stacks[id], .ss_size = sizeof stacks[id] };
		contexts[id].uc_link = &scheduler;
		makecontext(&contexts[id], (void (*)(void))coroutine, 1, id);
	}
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, TICK(300) }, { 0, TICK(300) } }, NULL);
	for (; !finished[0] || !finished[1]; current = !current)
		if (!finished[current])
			swapcontext(&scheduler, &contexts[current]);
	printf("%lu %lu\n", results[0], results[1]);
}
