// An exception unwinds traced frames, calling traced destructors, and is rethrown on the way.
// calls: relay=20 guarded=20 thrower=20 release=40 leaf=20
// nests: main>relay relay>guarded guarded>thrower guarded>release relay>release main>leaf
#include "hazard.h"

KEEP void release(int id) { printf("release %d\n", id); }

struct Guard {
	int id;
	~Guard() { release(id); }
};

KEEP void thrower(int i) { throw i * 1001; }

KEEP void guarded(int i)
{
	Guard guard{ i };
	thrower(i);
}

KEEP void relay(int i)
{
	Guard guard{ -i };
	try {
		guarded(i);
	} catch (...) {
		puts("rethrowing");
		throw;
	}
}

int main()
{
	for (int i = 1000; i < 1020; i++) {
		try {
			relay(i);
		} catch (int value) {
			printf("%lu\n", leaf(value));
		}
	}
}
