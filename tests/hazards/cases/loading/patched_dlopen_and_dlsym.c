// libc functions that look at who called them are reached through traced wrappers.
// calls: open_plugin=1 find_next=1 leaf=1
// library: inner wrap
// link: -lwrap
// options: -P .@libwrap -P .@libc -l
#include "hazard.h"

#if defined(LIB_inner)
int inner_value = 42;
#elif defined(LIB_wrap)
// RTLD_NEXT must start after this library, or it finds this very function again.
KEEP void *find_next(const char *name)
{
	void *volatile found = dlsym(RTLD_NEXT, name);
	return found;
}
KEEP int getppid(void) { return find_next("getppid") != getppid; }
#else
// Only the executable's run path leads to the library.
KEEP void *open_plugin(const char *name) { return dlopen(name, RTLD_NOW); }

int main(void)
{
	void *plugin = open_plugin("libinner.so");
	CHECK(plugin);
	printf("%lu %d\n", leaf(*(int *)dlsym(plugin, "inner_value")), getppid());
}
#endif
