// Results in rax:rdx, xmm0:xmm1, st0, st0:st1 and memory.
// calls: in_pair=50 in_memory=50 in_x87=50 in_two_xmm=50 in_two_x87=50
#include "hazard.h"

struct pair {
	u64 low, high;
};
struct big {
	u64 word[5];
};

KEEP struct pair in_pair(u64 x) { return (struct pair){ x * 1001, x * 1003 }; }
KEEP struct big in_memory(u64 x) { return (struct big){ { x * 1001, 2, 3, 4, x * 1003 } }; }
KEEP long double in_x87(long double x, long double y) { return x / y; }
KEEP _Complex double in_two_xmm(double x, double y) { return __builtin_complex(x / y, x + y); }
KEEP _Complex long double in_two_x87(long double x, long double y)
{
	return __builtin_complex(x / y, x + y);
}

int main(void)
{
	for (int i = 0; i < 50; i++) {
		struct pair pair = in_pair(i);
		struct big big = in_memory(i);
		_Complex double z = in_two_xmm(i, 3);
		_Complex long double w = in_two_x87(i, 7);
		printf("%lu %lu %lu %lu ", pair.low, pair.high, big.word[0], big.word[4]);
		printf("%La %a %a %La %La\n", in_x87(i, 3), __real__ z, __imag__ z, __real__ w,
		       __imag__ w);
	}
}
