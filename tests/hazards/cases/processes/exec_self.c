// The process replaces itself three times; calls from every image belong in the trace.
// calls: stage=4 leaf=400
#include "hazard.h"

KEEP u64 stage(u64 x)
{
	for (int i = 0; i < 100; i++)
		x = leaf(x);
	return x;
}

int main(int argc, char **argv)
{
	printf("%lu\n", stage(argc));
	fflush(stdout);
	if (argc == 4)
		return 0;
	char *next[] = { argv[0], "again", "again", "again", NULL };
	next[argc + 1] = NULL;
	execv(argv[0], next);
	return 1;
}
