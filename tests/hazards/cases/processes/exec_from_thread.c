// A second thread calls exec, and so takes over the process id while the others vanish mid-call.
// calls: main=2 replace=1 after_exec=1 leaf=300
// nests: main>after_exec main>leaf replace>leaf after_exec>leaf
#include "hazard.h"

KEEP void *replace(void *self)
{
	u64 x = 2;
	for (int i = 0; i < 100; i++)
		x = leaf(x);
	printf("%lu\n", x);
	fflush(stdout);
	execl(self, self, "again", NULL);
	exit(99);
}

KEEP u64 after_exec(u64 x)
{
	for (int i = 0; i < 100; i++)
		x = leaf(x);
	return x + 1;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return printf("%lu\n", after_exec(3)) < 0;
	u64 x = 1;
	for (int i = 0; i < 100; i++)
		x = leaf(x);
	printf("%lu\n", x);
	join_thread(start_thread(replace, (u64)argv[0]));
}
