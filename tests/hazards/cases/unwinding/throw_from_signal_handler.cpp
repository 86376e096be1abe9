// A fault becomes an exception, which unwinds through the signal frame and the traced frames.
// calls: on_fault=20 load=20 guarded=20 release=20 leaf=20
// nests: main>guarded guarded>load load>on_fault guarded>release main>leaf
// flags: -fnon-call-exceptions
// builds: O0 ubuntu Os
#include "hazard.h"

KEEP void release(int id) { printf("release %d\n", id); }

struct Guard {
	int id;
	~Guard() { release(id); }
};

KEEP void on_fault(int number) { throw number * 1001; }

// Optimised, the faulting load is among the instructions that a patch moves.
KEEP int load(volatile int *pointer) { return *pointer * 1001; }

KEEP int guarded(int i)
{
	Guard guard{ i };
	return load(nullptr);
}

int main()
{
	struct sigaction action = {};
	action.sa_handler = on_fault;
	action.sa_flags = SA_NODEFER;
	sigaction(SIGSEGV, &action, nullptr);
	for (int i = 0; i < 20; i++) {
		try {
			guarded(i);
		} catch (int value) {
			printf("%lu\n", leaf(value));
		}
	}
}
