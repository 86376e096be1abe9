// Two coroutines share one stack, which is copied out and in: their frames have the same addresses.
// needs: glibc
// calls: pause_here=20 left=1 right=1
#include "hazard.h"
#include <ucontext.h>

static char stack[1 << 16], saved[2][sizeof stack];
static ucontext_t scheduler, contexts[2];
static int current;

KEEP int pause_here(int x) { return swapcontext(&contexts[current], &scheduler) + x * 1001; }

KEEP void left(void)
{
	for (int i = 0; i < 10; i++)
		printf("left %d\n", pause_here(i));
}

KEEP void right(void)
{
	for (int i = 0; i < 10; i++)
		printf("right %d\n", pause_here(-i));
}

int main(void)
{
	for (int turn = 0; turn < 22; turn++) {
		ucontext_t *context = &contexts[current = turn % 2];
		memcpy(stack, saved[current], sizeof stack);
		if (turn < 2) {
			getcontext(context);
			context->uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
			context->uc_link = &scheduler;
			makecontext(context, current ? right : left, 0);
		}
		swapcontext(&scheduler, context);
		memcpy(saved[current], stack, sizeof stack);
	}
}
