// longjmp abandons traced frames, which never return.
// calls: attempt=50 descend=200 leaf=50
// nests: main>attempt attempt>descend descend>descend attempt>leaf
#include "hazard.h"

static jmp_buf escape;

KEEP u64 descend(int depth, int bail_out)
{
	volatile u64 local = depth;
	if (depth > 1)
		return descend(depth - 1, bail_out) + local;
	if (bail_out)
		longjmp(escape, 1);
	return local;
}

KEEP u64 attempt(int i)
{
	if (setjmp(escape))
		return leaf(i) + 1;
	return leaf(descend(4, i % 5)) + 2;
}

int main(void)
{
	for (int i = 0; i < 50; i++)
		printf("%lu\n", attempt(i));
}
