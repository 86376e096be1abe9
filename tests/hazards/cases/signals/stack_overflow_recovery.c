// The stack overflows, perhaps in the tracer's own code, and a handler jumps out. Three times.
// calls: attempt=3 on_overflow=3 leaf=3000
// nests: worker>attempt worker>leaf
#include "hazard.h"

static sigjmp_buf recovery;

KEEP void on_overflow(int number) { siglongjmp(recovery, number); }

KEEP u64 bottomless(volatile u64 x) { return x == -1UL ? 0 : bottomless(x + 1) * x; }

KEEP u64 attempt(u64 x) { return bottomless(x * 1001) + 1; }

KEEP void *worker(void *unused)
{
	static char alternate[65536];
	static u64 x;
	sigaltstack(&(stack_t){ .ss_sp = alternate, .ss_size = sizeof alternate }, NULL);
	for (volatile int round = 0; round < 3; round++) {
		if (!sigsetjmp(recovery, 1))
			attempt(round);
		for (int i = 0; i < 1000; i++)
			x = leaf(x);
		printf("%lu\n", x);
	}
	return NULL;
}

int main(void)
{
	pthread_attr_t small;
	pthread_t thread;
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_overflow, .sa_flags = SA_ONSTACK },
		  NULL);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, X86(65536) ARM(131072));
	CHECK(pthread_create(&thread, &small, worker, NULL) == 0);
	return join_thread(thread);
}
