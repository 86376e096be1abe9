// A GNU C nested function receives its parent's frame in r10.
// calls: enclosing=10 nested+nested.0=1000
// builds: O0 ubuntu Os
#include "hazard.h"

KEEP u64 enclosing(u64 factor)
{
	u64 total = 1;
	KEEP void nested(u64 x) { total = total * factor + x; }
	for (int i = 0; i < 100; i++)
		nested(i);
	return total;
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%lu\n", enclosing(i + 2));
}
