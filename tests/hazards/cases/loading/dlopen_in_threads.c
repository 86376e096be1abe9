// Threads load, call and unload one library at the same time.
// calls: plugin_entry=200 plugin_inner=200
// nests: plugin_entry>plugin_inner
// library: busy
// options: -P .@libbusy
#include "hazard.h"

#ifdef LIBRARY
KEEP u64 plugin_inner(u64 x) { return x * 1001 + 1; }
KEEP u64 plugin_entry(u64 x) { return plugin_inner(x * 1003) + 1; }
#else
KEEP void *worker(void *seed)
{
	u64 x = (u64)seed;
	for (int i = 0; i < 50; i++) {
		void *library = dlopen("libbusy.so", RTLD_NOW);
		CHECK(library);
		x = ((u64(*)(u64))dlsym(library, "plugin_entry"))(x);
		dlclose(library);
	}
	return (void *)x;
}

int main(void)
{
	pthread_t threads[4];
	for (int i = 0; i < 4; i++)
		threads[i] = start_thread(worker, i);
	for (int i = 0; i < 4; i++)
		printf("%lu\n", join_thread(threads[i]));
}
#endif
