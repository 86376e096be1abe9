// The compiler's own setjmp, which Ruby uses, jumps with no call of libc.
// calls: attempt=10 dive=30 leaf=10
// nests: main>attempt attempt>dive dive>dive attempt>leaf
// builds on aarch64: O0 ubuntu Os
#include "hazard.h"

static void *surface[5];

KEEP void dive(int levels)
{
	if (levels == 0)
		__builtin_longjmp(surface, 1);
	dive(levels - 1);
	NO_TAIL_CALL();
}

KEEP u64 attempt(volatile u64 x)
{
	if (!__builtin_setjmp(surface))
		dive(2);
	return leaf(x) + 1;
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%lu\n", attempt(i));
}
