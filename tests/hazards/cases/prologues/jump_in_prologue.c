// Short and near jumps, conditional or not, within the first five bytes.
// calls: short_jcc=6 near_jcc=6 short_jmp=6 near_jmp=6 count_is_zero=6
#include "hazard.h"

int short_jcc(int), near_jcc(int), short_jmp(int), near_jmp(int);
int count_is_zero(int, int, int, u64 count);
#define GAP ".fill 200, 1, 0x90;"
X86(ASM(FUNC(short_jcc, "test %edi, %edi; jz 1f; mov $10, %eax; ret; 1: mov $20, %eax; ret")
        FUNC(near_jcc, "test %edi, %edi; jz 1f; mov $30, %eax; ret;" GAP "1: mov $40, %eax; ret")
        FUNC(short_jmp, "xor %eax, %eax; jmp 2f; nop; 1: add $5, %eax; 2: dec %edi; jns 1b; ret")
        FUNC(near_jmp, "jmp 1f;" GAP "1: lea 50(%rdi), %eax; ret")
        FUNC(count_is_zero, "jrcxz 1f; xor %eax, %eax; ret; 1: mov $1, %eax; ret")));
ARM(ASM(FUNC(short_jcc, "tbz w0, 0, 1f; mov w0, 10; ret; 1: mov w0, 20; ret")
        FUNC(near_jcc, "cbz w0, 1f; mov w0, 30; ret; .rept 50; nop; .endr; 1: mov w0, 40; ret")
        FUNC(short_jmp, "b 2f; 1: sub w0, w0, 2; 2: tbz w0, 31, 1b; ret")
        FUNC(near_jmp, "cmp w0, 3; b by_flags")
        FUNC(by_flags, "b.lt 1f; add w0, w0, 50; 1: ret")
        FUNC(count_is_zero, "cbnz x3, 1f; mov w0, 1; ret; 1: mov w0, 0; ret")));

int main(void)
{
	for (int i = 0; i < 6; i++)
		printf("%d %d %d %d %d\n", short_jcc(i % 2), near_jcc(i % 2), short_jmp(i),
		       near_jmp(i), count_is_zero(0, 0, 0, i % 2));
}
