// After a longjmp, the next call comes from lower on the stack than the frames that were left.
// calls: dive=30 leaf=10
// nests: main>dive dive>dive main>leaf
#include "hazard.h"

static jmp_buf surface;

KEEP void dive(int levels)
{
	if (levels == 0)
		longjmp(surface, 1);
	dive(levels - 1);
	NO_TAIL_CALL();
}

int main(void)
{
	for (volatile int i = 0; i < 10; i++) {
		if (!setjmp(surface))
			dive(2);
		volatile char *memory = __builtin_alloca(4096);
		memory[0] = i;
		printf("%lu\n", leaf(memory[0]));
	}
}
