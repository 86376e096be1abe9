// The program aborts; the calls made before that must be in the trace.
// calls: main=1 doomed=1 leaf=1000
// nests: main>doomed doomed>leaf
// status: SIGABRT
#include "hazard.h"

KEEP void doomed(u64 x)
{
	for (int i = 0; i < 1000; i++)
		x = leaf(x);
	printf("%lu\n", x);
	fflush(stdout);
	abort();
}

int main(void)
{
	doomed(1);
	puts("survived");
}
