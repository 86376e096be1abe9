// A coroutine's frames are entered on one thread and return on another, after the first has ended.
// needs: glibc
// calls: coroutine=1 step=5 yield=5 resume=6 leaf=5
#include "hazard.h"
#include <ucontext.h>

static ucontext_t host, guest;
static char stack[65536];

KEEP void yield(void) { CHECK(swapcontext(&guest, &host) == 0); }

KEEP void *resume(void *unused)
{
	CHECK(swapcontext(&host, &guest) == 0);
	return unused;
}

KEEP u64 step(u64 x)
{
	yield();
	return leaf(x) + 1;
}

KEEP void coroutine(void)
{
	u64 x = 1;
	for (int i = 0; i < 5; i++)
		printf("%lu\n", x = step(x));
}

int main(void)
{
	getcontext(&guest);
	guest.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
	guest.uc_link = &host;
	makecontext(&guest, coroutine, 0);
	for (int i = 0; i < 3; i++) {
		resume(NULL);
		join_thread(start_thread(resume, 0));
	}
}
