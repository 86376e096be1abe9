// The least that timing a call can cost: two reads of the clock, ROUNDS times.
#include <stdlib.h>
#include <x86intrin.h>

int main(int argc, char **argv)
{
	static volatile unsigned long long entered, left;

	for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0; rounds > 0; rounds--) {
		entered = __rdtsc();
		left = __rdtsc();
	}
	return left < entered;
}
