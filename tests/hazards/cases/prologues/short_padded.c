// Functions shorter than a 5-byte jump, with alignment padding after them.
// calls: one_byte=10 three_bytes=10 four_bytes=10 endbr_and_ret=10
#include "hazard.h"

void one_byte(void), endbr_and_ret(void);
int three_bytes(int), four_bytes(int);
X86(ASM(FUNC(one_byte, "ret")
        FUNC(three_bytes, "mov %edi, %eax; ret")
        FUNC(four_bytes, "lea 1(%rdi), %eax; ret")
        FUNC(endbr_and_ret, "endbr64; ret")));
ARM(ASM(FUNC(one_byte, "ret")
        FUNC(three_bytes, "ret")
        FUNC(four_bytes, "add w0, w0, 1; ret")
        FUNC(endbr_and_ret, BTI "ret")));

int main(void)
{
	for (int i = 0; i < 10; i++) {
		one_byte();
		endbr_and_ret();
		printf("%d %d\n", three_bytes(i), four_bytes(i));
	}
}
