// exec fails, and the program goes on in the frames it had.
// calls: attempt=5 leaf=5
// nests: main>attempt attempt>leaf
#include "hazard.h"

KEEP u64 attempt(u64 x)
{
	execl("/no/such/program", "program", NULL);
	return leaf(x + errno) + 1;
}

int main(void)
{
	for (int i = 0; i < 5; i++)
		printf("%lu\n", attempt(i));
}
