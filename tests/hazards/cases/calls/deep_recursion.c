// Recursion 100,000 frames deep.
// calls: descend=100000 leaf=1
#include "hazard.h"

KEEP u64 descend(u64 depth)
{
	volatile u64 local = depth * 1001;
	u64 below = depth == 1 ? leaf(local) : descend(depth - 1);
	return below * 3 + local;
}

int main(void) { printf("%lu\n", descend(100000)); }
