// dlopen searches the $ORIGIN RUNPATH of the object that its return address lies in.
// calls: load=1 plugin_entry=5
// library: plugin
// options: -P .@libplugin
#include "hazard.h"

#ifdef LIBRARY
KEEP u64 plugin_entry(u64 x) { return x * 1001 + 1; }
#else
KEEP void *load(const char *name) { return dlopen(name, RTLD_NOW); }

int main(void)
{
	void *library = load("libplugin.so");
	CHECK(library);
	u64 (*entry)(u64) = dlsym(library, "plugin_entry");
	for (int i = 0; i < 5; i++)
		printf("%lu\n", entry(i));
}
#endif
