// The heap must be able to grow past wherever the tracer put its code.
// calls: grow=24
#include "hazard.h"

KEEP int grow(long bytes) { return sbrk(bytes) != (void *)-1; }

int main(void)
{
	int grown = 0;
	for (int i = 0; i < 24; i++)
		grown += grow(100 << 20);
	printf("%d\n", grown);
}
