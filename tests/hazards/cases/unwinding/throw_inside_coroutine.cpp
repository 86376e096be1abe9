// Coroutines throw and catch on their own stacks, across frames that were suspended in between.
// calls: coroutine=2 attempt=22 thrower=20 leaf=20
// nests: coroutine>attempt attempt>thrower coroutine>leaf
#include "context.h"

static char stacks[2][1 << 17];
static void *scheduler, *contexts[2];
static int current;

KEEP void thrower(int i) { throw i * 1001; }

KEEP void attempt(int i)
{
	switch_stack(&contexts[current], scheduler);
	thrower(i);
	NO_TAIL_CALL();
}

KEEP void coroutine()
{
	for (int i = 0;; i++) {
		try {
			attempt(i);
		} catch (int value) {
			printf("%d: %lu\n", current, leaf(value));
		}
	}
}

int main()
{
	for (int id = 0; id < 2; id++)
		contexts[id] = new_context(stacks[id], sizeof stacks[id], coroutine);
	for (int i = 0; i < 22; i++)
		switch_stack(&scheduler, contexts[current = i % 2]);
}
