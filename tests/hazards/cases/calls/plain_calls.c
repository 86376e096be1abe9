// No hazard: ordinary nested calls, which any tracer should get right.
// calls: main=1 outer=10 inner=100 leaf=1000
// nests: main>outer outer>inner inner>leaf
#include "hazard.h"

KEEP u64 inner(u64 x)
{
	for (int i = 0; i < 10; i++)
		x += leaf(x);
	return x;
}

KEEP u64 outer(u64 x)
{
	for (int i = 0; i < 10; i++)
		x += inner(x);
	return x;
}

int main(void)
{
	for (volatile int i = 0; i < 10; i++)
		printf("%lu\n", outer(i));
}
