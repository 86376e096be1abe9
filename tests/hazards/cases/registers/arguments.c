// Arguments in every register and on the stack, and the vector count of varargs in al.
// calls: variadic=100 vector_count=100 many=100 by_value=100
#include "hazard.h"
#include <stdarg.h>

struct big {
	u64 word[9];
};

int vector_count(int, ...);
X86(ASM(FUNC(vector_count, "movzbl %al, %eax; add %edi, %eax; ret")));
ARM(ASM(FUNC(vector_count, "fcvtzs w1, d2, 4; add w0, w0, w1; ret")));

KEEP double variadic(int pairs, ...)
{
	va_list list;
	double sum = 0;
	va_start(list, pairs);
	while (pairs--) {
		sum = sum * 3 + va_arg(list, int);
		sum += va_arg(list, double);
	}
	va_end(list);
	return sum;
}

KEEP u64 many(u64 a, u64 b, u64 c, u64 d, u64 e, u64 f, u64 g, u64 h)
{
	return a + 3 * b + 5 * c + 7 * d + 11 * e + 13 * f + 17 * g + 19 * h;
}

KEEP u64 by_value(struct big big) { return big.word[0] * 1001 + big.word[8]; }

int main(void)
{
	for (int i = 0; i < 100; i++) {
		printf("%a\n",
		       variadic(9, i, .1, 2, .2, 3, .3, 4, .4, 5, .5, 6, .6, 7, .7, 8, .8, 9, .9));
		printf("%d\n", vector_count(i, .1, .2, .3));
		printf("%lu\n", many(i, 2, 3, 4, 5, 6, 7, 8));
		printf("%lu\n", by_value((struct big){ { i, [8] = 9 } }));
	}
}
