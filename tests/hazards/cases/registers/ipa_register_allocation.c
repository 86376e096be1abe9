// With -fipa-ra, GCC keeps values in caller-saved registers that it knows the callee leaves alone.
// calls: integers=1 reals=1 step=200000
// builds: ubuntu Os
#include "hazard.h"

// Not KEEP, which would switch the optimisation off.
static __attribute__((noinline, noclone)) u64 step(u64 x)
{
	__asm__ volatile("");
	return x * 1001 + 1;
}

KEEP u64 integers(u64 a, u64 b, u64 c, u64 d, u64 e, u64 f)
{
	u64 g = 7, h = 8, j = 9, k = 10, l = 11, m = 12;
	for (int i = 0; i < 100000; i++) {
		a = step(a);
		b += a, c ^= b, d += c, e ^= d, f += e, g ^= f, h += g, j ^= h, k += j, l ^= k,
			m += l;
	}
	return m;
}

#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12) f(13)
#define DECLARE(n) double v##n = seed + n;
#define UPDATE(n) v##n += x, x = v##n - x * 0.5;
#define DAMP(n) v##n *= 0.25;
#define ADD(n) +v##n

KEEP double reals(double seed)
{
	EACH(DECLARE)
	double total = 0;
	for (int i = 0; i < 100000; i++) {
		double x = step(i) % 7;
		EACH(UPDATE)
		total += x;
		EACH(DAMP)
	}
	return total EACH(ADD);
}

int main(void) { printf("%lu %a\n", integers(1, 2, 3, 4, 5, 6), reals(0.5)); }
