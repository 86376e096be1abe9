// A child of clone(CLONE_VM) shares its parent's memory and thread pointer, and runs beside it.
// calls: child_main=1 in_parent=1 leaf=400000
// nests: child_main>leaf in_parent>leaf
#include "hazard.h"
#include <sched.h>

static volatile u64 from_child;

static u64 many_leaves(u64 x)
{
	for (int i = 0; i < 200000; i++)
		x = leaf(x);
	return x;
}

KEEP int child_main(void *unused)
{
	from_child = many_leaves(1);
	return 7;
}

KEEP u64 in_parent(void) { return many_leaves(2) + 1; }

int main(void)
{
	static _Alignas(16) char stack[65536];
	pid_t child = clone(child_main, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
	printf("%lu\n", in_parent());
	printf("%d\n", wait_for(child));
	printf("%lu\n", from_child);
}
