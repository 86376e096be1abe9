// A timer's handler never returns, so it abandons whatever the tracer was in the middle of.
// calls: on_timer=200 leaf=200
// nests: main>leaf
#include "hazard.h"
#include <sys/time.h>

static sigjmp_buf again;

KEEP void on_timer(int number) { siglongjmp(again, number); }
KEEP u64 churn(u64 x) { return x * 1001 + 1; }

int main(void)
{
	static u64 sum;
	signal(SIGALRM, on_timer);
	for (volatile int round = 0; round < 200; round++) {
		if (!sigsetjmp(again, 1)) {
			setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 100 },
				  NULL);
			for (u64 x = 0;;)
				x = churn(x);
		}
		sum += leaf(round);
	}
	printf("%lu\n", sum);
}
