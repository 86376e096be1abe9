// A grandchild in a new session does its work after the program itself has ended.
// calls: serve=1 leaf=1000
// status: 3
#include "hazard.h"

KEEP u64 serve(u64 x)
{
	for (int i = 0; i < 1000; i++)
		x = leaf(x);
	return x + 1;
}

int main(void)
{
	if (fork())
		return puts("started") < 0 ? 99 : 3;
	CHECK(daemon(0, 0) == 0);
	usleep(200000);
	return serve(1) & 1;
}
