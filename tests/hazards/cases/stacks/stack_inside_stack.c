// Coroutine stacks are local arrays: one lies in main's frame, the other in that coroutine's.
// needs: glibc
// calls: outer=1 inner=1 drive=10 in_outer=10 in_inner=10 leaf=30
// nests: main>drive outer>in_outer inner>in_inner drive>leaf in_outer>leaf in_inner>leaf
#include "hazard.h"
#include <ucontext.h>

static ucontext_t top, middle, bottom;

static void prepare(ucontext_t *context, char *stack, size_t size, void (*body)(void))
{
	getcontext(context);
	context->uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
	makecontext(context, body, 0);
}

KEEP u64 in_inner(u64 x)
{
	printf("inner %lu\n", x = leaf(x));
	return swapcontext(&bottom, &middle) + x;
}

KEEP void inner(void)
{
	for (u64 x = 3;;)
		x = in_inner(x);
}

KEEP u64 in_outer(u64 x)
{
	swapcontext(&middle, &bottom);
	printf("outer %lu\n", x = leaf(x));
	return swapcontext(&middle, &top) + x;
}

KEEP void outer(void)
{
	char stack[32768];
	prepare(&bottom, stack, sizeof stack, inner);
	for (u64 x = 2;;)
		x = in_outer(x);
}

KEEP u64 drive(u64 x)
{
	swapcontext(&top, &middle);
	return leaf(x) + 1;
}

int main(void)
{
	char stack[131072];
	prepare(&middle, stack, sizeof stack, outer);
	for (int i = 0; i < 10; i++)
		printf("main %lu\n", drive(i));
}
