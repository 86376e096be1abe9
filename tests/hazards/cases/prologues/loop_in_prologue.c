// A loop's head lies inside the first five bytes.
// calls: sum_to=10 sum_to_endbr=10
#include "hazard.h"

int sum_to(int), sum_to_endbr(int);
#define SUM                                                                                        \
	X86("xor %eax, %eax; 1: add %edi, %eax; dec %edi; jnz 1b; ret")                            \
	ARM("mov w1, 0; 1: add w1, w1, w0; subs w0, w0, 1; b.ne 1b; mov w0, w1; ret")
ASM(FUNC(sum_to, SUM) FUNC(sum_to_endbr, X86("endbr64;") ARM(BTI) SUM));

int main(void)
{
	for (int i = 1; i <= 10; i++)
		printf("%d %d\n", sum_to(i), sum_to_endbr(2 * i));
}
