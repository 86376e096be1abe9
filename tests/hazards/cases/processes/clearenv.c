// The environment is wiped before the first thread and the first child start.
// calls: work=3 leaf=300
#include "hazard.h"

KEEP void *work(void *seed)
{
	u64 x = (u64)seed;
	for (int i = 0; i < 100; i++)
		x = leaf(x);
	printf("%lu %s\n", x, environ && *environ ? *environ : "empty");
	fflush(stdout);
	return NULL;
}

int main(void)
{
	clearenv();
	work(NULL);
	join_thread(start_thread(work, 1));
	pid_t child = fork();
	if (child == 0)
		exit(work((void *)2) != NULL);
	printf("status %d\n", wait_for(child));
}
