// Coroutines on their own stacks interleave, so returns do not come in last-in first-out order.
// needs: glibc
// calls: coroutine=3 produce=30 yield=30 resume=33 leaf=30
#include "hazard.h"
#include <ucontext.h>

static ucontext_t scheduler, contexts[3];
static char stacks[3][65536];

KEEP void yield(int id) { CHECK(swapcontext(&contexts[id], &scheduler) == 0); }
KEEP void resume(int id) { CHECK(swapcontext(&scheduler, &contexts[id]) == 0); }

KEEP u64 produce(int id, u64 x)
{
	yield(id);
	return leaf(x) + id;
}

KEEP void coroutine(int id)
{
	u64 x = id;
	for (int i = 0; i < 10; i++)
		printf("%d: %lu\n", id, x = produce(id, x));
}

int main(void)
{
	for (int id = 0; id < 3; id++) {
		getcontext(&contexts[id]);
		contexts[id].uc_stack =
			(stack_t){ .ss_sp = stacks[id], .ss_size = sizeof stacks[id] };
		contexts[id].uc_link = &scheduler;
		makecontext(&contexts[id], (void (*)(void))coroutine, 1, id);
	}
	for (int i = 0; i < 33; i++)
		resume(i % 3);
}
