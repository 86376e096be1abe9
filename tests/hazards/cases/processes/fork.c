// Children call traced functions and return through a frame that only their parent entered.
// calls: before=1 in_child=4 after=1 leaf=600
#include "hazard.h"

static u64 hundred_leaves(u64 x)
{
	for (int i = 0; i < 100; i++)
		x = leaf(x);
	return x;
}

KEEP u64 before(u64 x) { return hundred_leaves(x * 1001); }
KEEP u64 in_child(u64 x) { return hundred_leaves(x * 1003); }
KEEP u64 after(u64 x) { return hundred_leaves(x * 1005); }

// Its count is not declared: a report may show an inherited frame in both processes.
KEEP pid_t split(void)
{
	fflush(stdout);
	pid_t child = fork();
	CHECK(child >= 0);
	return child;
}

int main(void)
{
	printf("%lu\n", before(1));
	for (int i = 0; i < 4; i++) {
		pid_t child = split();
		if (child == 0) {
			printf("%lu\n", in_child(i));
			return i;
		}
		printf("status %d\n", wait_for(child));
	}
	printf("%lu\n", after(2));
}
