// Functions of another calling convention, whose callers keep values in rsi, rdi and xmm6 to xmm15.
// calls: foreign=100 leaf=100
// nests: foreign>leaf
// cpu: x86_64
#include "hazard.h"

KEEP __attribute__((ms_abi)) double foreign(u64 a, double b, u64 c, double d, u64 e)
{
	return leaf(a + c + e) % 1000 * b + d;
}

int main(void)
{
	double sum = 0, product = 1;
	for (int i = 0; i < 100; i++) {
		sum += foreign(i, product, 3, sum / 1000, 5);
		product *= 1.01;
	}
	printf("%f %f\n", sum, product);
}
