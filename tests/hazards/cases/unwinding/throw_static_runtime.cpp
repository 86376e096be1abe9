// The unwinder is linked into the executable: it cannot be interposed, and is itself patched.
// calls: middle=10 thrower=10 leaf=10
// nests: main>middle middle>thrower main>leaf
// link: -static-libstdc++ -static-libgcc
#include "hazard.h"

struct Guard {
	~Guard() { puts("unwound"); }
};

KEEP void thrower(int i) { throw i * 1001; }

KEEP void middle(int i)
{
	Guard guard;
	thrower(i);
}

int main()
{
	for (int i = 0; i < 10; i++) {
		try {
			middle(i);
		} catch (int value) {
			printf("%lu\n", leaf(value));
		}
	}
}
