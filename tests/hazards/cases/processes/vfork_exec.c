// A vfork child borrows its parent's memory and stack, and execs from inside a traced function.
// calls: replace=5 leaf=5
// nests: main>leaf
#include "hazard.h"

KEEP void replace(const char *script)
{
	execl("/bin/sh", "sh", "-c", script, (char *)NULL);
	_exit(127);
}

KEEP int launch(const char *script)
{
	pid_t child = vfork();
	if (child == 0)
		replace(script);
	return wait_for(child) + 1;
}

int main(void)
{
	for (int i = 0; i < 5; i++)
		printf("%lu\n", leaf(launch("echo child; exit 3")));
}
