// An ifunc symbol names its resolver, which runs during relocation; calls go to what it chose.
// needs: glibc
// calls: chosen=20 rejected=0
#include "hazard.h"

KEEP u64 chosen(u64 x) { return x * 1001 + 1; }
KEEP u64 rejected(u64 x) { return x * 1003 + 1; }

static volatile int prefer_chosen = 1;

u64 (*resolve(void))(u64) { return prefer_chosen ? chosen : rejected; }
u64 dispatch(u64) __attribute__((ifunc("resolve")));

int main(void)
{
	u64 (*volatile pointer)(u64) = dispatch;
	for (int i = 0; i < 10; i++)
		printf("%lu %lu\n", dispatch(i), pointer(i));
}
