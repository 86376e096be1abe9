// A loop's head lies inside the first five bytes.
// calls: sum_to=10 sum_to_endbr=10
// cpu: x86_64
#include "hazard.h"

int sum_to(int), sum_to_endbr(int);
#define SUM "xor %eax, %eax; 1: add %edi, %eax; dec %edi; jnz 1b; ret"
ASM(FUNC(sum_to, SUM) FUNC(sum_to_endbr, "endbr64;" SUM));

int main(void)
{
	for (int i = 1; i <= 10; i++)
		printf("%d %d\n", sum_to(i), sum_to_endbr(2 * i));
}
