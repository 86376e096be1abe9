// Direct, indirect and library tail calls: several functions share one return address.
// calls: first=100 second=100 third=100 leaf=100 parse=100
// nests: main>first main>parse
#include "hazard.h"

u64 (*volatile last)(u64) = leaf;

KEEP u64 third(u64 x) { return last(x * 1005); }
KEEP u64 second(u64 x) { return third(x * 1003); }
KEEP u64 first(u64 x) { return second(x * 1001); }
KEEP u64 parse(const char *text) { return strtoul(text, NULL, 16); }

int main(void)
{
	u64 x = 0;
	for (int i = 0; i < 100; i++) {
		x = first(x);
		x += parse("ff");
	}
	printf("%lu\n", x);
}
