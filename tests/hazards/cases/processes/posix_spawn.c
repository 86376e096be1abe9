// posix_spawn starts this program again without going through fork or the exec symbols.
// calls: launch=3 in_child=3 leaf=6
#include "hazard.h"
#include <spawn.h>

KEEP int in_child(u64 x) { return leaf(x * 1001) % 100; }

KEEP int launch(char *self)
{
	pid_t child;
	CHECK(posix_spawn(&child, self, NULL, NULL, (char *[]){ self, "child", NULL }, environ) ==
	      0);
	return wait_for(child);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return in_child(argc);
	for (int i = 0; i < 3; i++)
		printf("%lu\n", leaf(launch(argv[0])));
}
