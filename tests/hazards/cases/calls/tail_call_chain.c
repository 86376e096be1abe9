// Ten million mutual tail calls run in constant stack space.
// calls: ping=5000000 pong=5000000 leaf=1
// builds: ubuntu clang
#include "hazard.h"

KEEP u64 pong(u64 left, u64 x);

KEEP u64 ping(u64 left, u64 x) { return pong(left - 1, x * 1001 + 1); }

KEEP u64 pong(u64 left, u64 x)
{
	x = x * 1003 + left;
	return left == 1 ? x : ping(left - 1, x);
}

int main(void) { printf("%lu\n", leaf(ping(10000000, 0))); }
