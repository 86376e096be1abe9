// _exit skips every exit handler; the calls made before it must be in the trace.
// calls: main=1 doomed=1 leaf=1000
// nests: main>doomed doomed>leaf
// status: 42
#include "hazard.h"

KEEP void doomed(u64 x)
{
	for (int i = 0; i < 1000; i++)
		x = leaf(x);
	printf("%lu\n", x);
	fflush(stdout);
	_exit(42);
}

int main(void)
{
	doomed(1);
	puts("survived");
}
