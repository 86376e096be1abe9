// Timer signals with a traced handler land anywhere, including inside the tracer's own hooks.
// calls: work=200000 leaf=200000 on_tick=1000 count_tick=1000
#include "hazard.h"
#include <sys/time.h>

static volatile sig_atomic_t ticks;

// One shot at a time, so the number of signals is exact.
static void arm(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, 20 } }, NULL);
}

KEEP int count_tick(volatile sig_atomic_t *counter, int step) { return *counter += step * 1001; }

KEEP void on_tick(int number)
{
	if (count_tick(&ticks, number == SIGALRM) < 1000 * 1001)
		arm();
}

KEEP u64 work(u64 x) { return leaf(x * 1001) + 1; }

int main(void)
{
	u64 x = 0;
	signal(SIGALRM, on_tick);
	arm();
	for (int i = 0; i < 200000; i++)
		x = work(x);
	while (ticks < 1000 * 1001)
		continue;
	printf("%lu\n", x);
}
