// Two libraries take turns at one address: their calls must not be confused, nor stale patches used.
// needs: glibc
// calls: red_entry=20 red_inner=20 tan_entry=14 tan_inner=14
// nests: red_entry>red_inner tan_entry>tan_inner
// library: red tan
// options: -P .@libred -P .@libtan
#include "hazard.h"

#if defined LIB_red
KEEP u64 red_inner(u64 x) { return x * 1001 + 1; }
KEEP u64 red_entry(u64 x) { return red_inner(x * 1003) + 1; }
#elif defined LIB_tan
KEEP u64 tan_inner(u64 x) { return x * 2001 + 2; }
KEEP u64 tan_entry(u64 x) { return tan_inner(x * 2003) + 2; }
#else
static void use(const char *self, const char *file, const char *symbol, int times)
{
	char path[4096];
	snprintf(path, sizeof path, "%.*s/%s", (int)(strrchr(self, '/') - self), self, file);
	void *library = dlopen(path, RTLD_NOW);
	CHECK(library);
	u64 (*entry)(u64) = dlsym(library, symbol);
	for (int i = 0; i < times; i++)
		printf("%lu\n", entry(i));
	dlclose(library);
	CHECK(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}

int main(int argc, char **argv)
{
	for (int round = 0; round < 2; round++) {
		use(argv[0], "libred.so", "red_entry", 10);
		use(argv[0], "libtan.so", "tan_entry", 7);
	}
}
#endif
