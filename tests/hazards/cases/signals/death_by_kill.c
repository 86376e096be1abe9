// SIGKILL cannot be handled; the calls made before it must still be in the trace.
// calls: main=1 doomed=1 leaf=1000
// nests: main>doomed doomed>leaf
// status: SIGKILL
#include "hazard.h"

KEEP void doomed(u64 x)
{
	for (int i = 0; i < 1000; i++)
		x = leaf(x);
	printf("%lu\n", x);
	fflush(stdout);
	kill(getpid(), SIGKILL);
}

int main(void)
{
	doomed(1);
	puts("survived");
}
