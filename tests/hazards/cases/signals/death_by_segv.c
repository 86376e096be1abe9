// The program faults; the calls made before that must be in the trace.
// calls: main=1 doomed=1 leaf=1000
// nests: main>doomed doomed>leaf
// status: SIGSEGV
#include "hazard.h"

KEEP void doomed(u64 x)
{
	for (int i = 0; i < 1000; i++)
		x = leaf(x);
	printf("%lu\n", x);
	fflush(stdout);
	__asm__ volatile(X86("movl $0, 0") ARM("mov x9, 0; str wzr, [x9]"));
}

int main(void)
{
	doomed(1);
	puts("survived");
}
