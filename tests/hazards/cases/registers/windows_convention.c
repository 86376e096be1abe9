// Functions of another calling convention, whose callers keep values in rsi, rdi and xmm6 to xmm15.
// aarch64's other convention is for vectors: its callers keep values in all of q8 to q23.
// calls: foreign=100 leaf=100
// nests: foreign>leaf
#include "hazard.h"

#define CONVENTION __attribute__((X86(ms_abi) ARM(aarch64_vector_pcs)))

KEEP CONVENTION double foreign(u64 a, double b, u64 c, double d, u64 e)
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
