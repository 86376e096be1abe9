// Handlers run on a stack above, then below, the frames they interrupt, which all stay live.
// calls: interrupted=20 on_signal=20 leaf=40
// nests: main>interrupted interrupted>on_signal on_signal>leaf interrupted>leaf
#include "hazard.h"

static volatile u64 state;

KEEP void on_signal(int number) { state += leaf(number * 1001); }

KEEP u64 interrupted(u64 x)
{
	raise(SIGUSR1);
	return leaf(x + state) + 1;
}

int main(void)
{
	static char below[65536];
	char above[65536];
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	for (int i = 0; i < 20; i++) {
		CHECK(sigaltstack(&(stack_t){ .ss_sp = i % 2 ? below : above, .ss_size = 65536 },
				  NULL) == 0);
		printf("%lu\n", interrupted(i));
	}
	sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
}
