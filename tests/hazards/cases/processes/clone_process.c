// clone starts a process on a stack of its own, with a copy of the memory.
// calls: child_main=3 leaf=3003
// nests: child_main>leaf main>leaf
#include "hazard.h"
#include <sched.h>

KEEP int child_main(void *seed)
{
	u64 x = (u64)seed;
	for (int i = 0; i < 1000; i++)
		x = leaf(x);
	return x % 100;
}

int main(void)
{
	static _Alignas(16) char stack[65536];
	for (u64 i = 0; i < 3; i++) {
		pid_t child = clone(child_main, stack + sizeof stack, SIGCHLD, (void *)i);
		printf("%lu\n", leaf(wait_for(child)));
	}
}
