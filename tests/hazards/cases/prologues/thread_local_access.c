// Thread-local variables of a loaded library are reached by a call that preserves every register.
// calls: bump=40 worker=4
// flags on x86_64: -mtls-dialect=gnu2
// builds: O0 ubuntu Os
// library: counter
// options: -P .@libcounter -P .@ld-linux -l
#include "hazard.h"

#ifdef LIBRARY
__thread u64 counter[4096];
KEEP u64 bump(u64 a, u64 b, u64 c, u64 d) { return (counter[a] += b) * c + d; }
#else
KEEP void *worker(void *bump)
{
	u64 x = 0;
	for (int i = 0; i < 10; i++)
		x = ((u64(*)(u64, u64, u64, u64))bump)(i % 3, i, 1001, x);
	return (void *)x;
}

int main(void)
{
	void *bump = dlsym(dlopen("libcounter.so", RTLD_LAZY), "bump");
	for (int i = 0; i < 4; i++)
		printf("%lu\n", join_thread(start_thread(worker, (u64)bump)));
}
#endif
