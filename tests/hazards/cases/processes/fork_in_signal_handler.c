// A handler forks, and both processes return from it into the interrupted frame.
// calls: in_child=5 in_parent=5
#include "hazard.h"

static volatile pid_t child;

KEEP void on_signal(int number) { child = fork(); }
KEEP u64 in_child(u64 x) { return x * 1001 % 100; }
KEEP u64 in_parent(u64 x) { return x * 1003; }

int main(void)
{
	signal(SIGUSR1, on_signal);
	for (int i = 0; i < 5; i++) {
		raise(SIGUSR1);
		if (child == 0)
			_exit(in_child(i));
		printf("%lu\n", in_parent(wait_for(child)));
	}
}
