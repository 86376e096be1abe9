// An exception crosses traced frames in both the executable and a shared library.
// calls: library_outer=10 library_inner=10 callback=10 leaf=10
// nests: main>library_outer library_outer>library_inner library_inner>callback main>leaf
// library: relay
// link: -lrelay
// options: -P .@librelay
#include "hazard.h"

#ifdef LIBRARY
struct Guard {
	~Guard() { puts("library frame left"); }
};

KEEP int library_inner(int (*function)(int), int i)
{
	Guard guard;
	return function(i * 1001) + 1;
}

KEEP int library_outer(int (*function)(int), int i) { return library_inner(function, i * 3) + 1; }
#else
UNMANGLED int library_outer(int (*)(int), int);

KEEP int callback(int i) { throw i * 1003; }

// By pointer, so that a tracer of PLT calls does not count the same call twice.
static auto *volatile enter_library = library_outer;

int main()
{
	for (int i = 0; i < 10; i++) {
		try {
			enter_library(callback, i);
		} catch (int value) {
			printf("%lu\n", leaf(value));
		}
	}
}
#endif
