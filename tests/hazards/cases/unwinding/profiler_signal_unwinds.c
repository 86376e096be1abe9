// A profiler's handler unwinds from wherever its signal lands, and must always reach main.
// needs: glibc
// calls: outer=1000000 leaf=1000000
#include "hazard.h"
#include <execinfo.h>
#include <sys/time.h>

static void *above_main;
static volatile int lost_stacks;

static void on_timer(int number)
{
	void *frames[32];
	int count = backtrace(frames, 32);
	while (count > 0 && frames[count - 1] != above_main)
		count--;
	lost_stacks += count == 0;
}

KEEP u64 outer(u64 x) { return leaf(x * 1001) + 1; }

int main(void)
{
	void *frames[32];
	u64 x = 0;
	above_main = frames[backtrace(frames, 32) - 2];
	signal(SIGALRM, on_timer);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, TICK(200) }, { 0, TICK(200) } }, NULL);
	for (int i = 0; i < 1000000; i++)
		x = outer(x);
	signal(SIGALRM, SIG_IGN);
	printf("%lu, %d stacks lost\n", x, lost_stacks);
}
