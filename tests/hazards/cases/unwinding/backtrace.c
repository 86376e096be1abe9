// backtrace() finds the real callers, in order, and no others.
// needs: glibc
// calls: outer=3 middle=3 inner=3
// nests: main>outer outer>middle middle>inner
// link: -rdynamic
#include "hazard.h"
#include <execinfo.h>

KEEP int inner(int x)
{
	void *frames[32];
	int count = backtrace(frames, 32);
	for (int i = 0; i < count && i < 4; i++) {
		Dl_info info;
		puts(dladdr(frames[i], &info) && info.dli_sname ? info.dli_sname : "?");
	}
	return count + x;
}

KEEP int middle(int x) { return inner(x * 1001) + 1; }
KEEP int outer(int x) { return middle(x * 1003) + 1; }

int main(void)
{
	for (int i = 0; i < 3; i++)
		printf("%d\n", outer(i));
}
