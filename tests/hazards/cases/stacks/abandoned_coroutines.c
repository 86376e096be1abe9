// Coroutines are dropped mid-call, and their stacks are unmapped or used again.
// calls: coroutine=3000 descend=12000 leaf=3000
// nests: main>leaf
#include "context.h"
#include <sys/mman.h>

static void *scheduler, *dropped;

KEEP void descend(int levels)
{
	if (levels)
		descend(levels - 1);
	else
		switch_stack(&dropped, scheduler);
	NO_TAIL_CALL();
}

KEEP void coroutine(void)
{
	descend(3);
	abort();
}

int main(void)
{
	u64 x = 0;
	for (int i = 0; i < 3000; i++) {
		char *stack = mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				   -1, 0);
		switch_stack(&scheduler, new_context(stack, 65536, coroutine));
		if (i % 3)
			munmap(stack, 65536);
		x = leaf(x);
	}
	printf("%lu\n", x);
}
