// Functions lie 160 MiB apart, so no one place is within a branch of them all.
// calls: low=10 high=10 leaf=10
// nests: main>low low>high
// link: -no-pie -Wl,--section-start=.far=0xa400000
// builds: ubuntu
// cpu: aarch64
#include "hazard.h"

__attribute__((section(".far"))) KEEP u64 high(u64 x) { return x * 1001; }

KEEP u64 low(u64 x) { return high(x) + 1; }

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%lu\n", leaf(low(i)));
}
