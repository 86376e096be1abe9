// The worst case for a tracer: nothing but calls. Build with -O1; `fib 34` makes 18,454,929 of
// them.
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) long fib(int n)
{
	if (n < 2)
		return n;
	long sum = fib(n - 1) + fib(n - 2);
	__asm__ volatile("" : "+r"(sum)); // keeps the second call from becoming a loop
	return sum;
}

int main(int argc, char **argv)
{
	printf("%ld\n", fib(argc > 1 ? atoi(argv[1]) : 34));
	return 0;
}
