// Coroutines switch stacks in a traced function of their own, with no help from libc.
// calls: switch_stack=66 coroutine=3 produce=33 resume=33 leaf=30
// nests: main>resume coroutine>produce produce>leaf
#include "context.h"

static char stacks[3][65536];
static void *scheduler, *contexts[3];
static int current;

KEEP u64 produce(u64 x)
{
	switch_stack(&contexts[current], scheduler);
	return leaf(x) + current;
}

KEEP void coroutine(void)
{
	for (u64 x = current;;)
		printf("%lu\n", x = produce(x));
}

KEEP void resume(int id)
{
	switch_stack(&scheduler, contexts[current = id]);
	NO_TAIL_CALL();
}

int main(void)
{
	for (int id = 0; id < 3; id++)
		contexts[id] = new_context(stacks[id], sizeof stacks[id], coroutine);
	for (int i = 0; i < 33; i++)
		resume(i % 3);
}
