// GCC moves the unlikely branch to process.cold, which is jumped to mid-frame and is not a call.
// calls: process=100 process.cold=0 complain=10 leaf=210
// nests: process>complain process>leaf
#include "hazard.h"

KEEP __attribute__((cold)) u64 complain(u64 x) { return x * 1001 + 1; }

KEEP u64 process(u64 i)
{
	volatile u64 local[4] = { i, i + 1, i + 2, i + 3 };
	u64 x = leaf(i);
	if (i % 10 == 0) {
		x += complain(local[0]);
		x += leaf(local[1] + x);
	}
	return leaf(x + local[2]) + local[3];
}

int main(void)
{
	for (int i = 0; i < 100; i++)
		printf("%lu\n", process(i));
}
