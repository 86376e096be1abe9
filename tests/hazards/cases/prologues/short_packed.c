// Functions shorter than a 5-byte jump, each followed at once by the next function. On aarch64 they
// are as short as can be, and a jump still fits.
// calls: one_byte=10 three_bytes=10 four_bytes=10 neighbour=10
// spared on x86_64: one_byte three_bytes four_bytes
#include "hazard.h"

void one_byte(void);
int three_bytes(int), four_bytes(int), neighbour(int);
X86(ASM(FUNC(one_byte, "ret")
	PACKED(three_bytes, "mov %edi, %eax; ret")
	PACKED(four_bytes, "lea 1(%rdi), %eax; ret")
	PACKED(neighbour, "imul $1001, %edi, %eax; ret")));
ARM(ASM(FUNC(one_byte, "ret")
	PACKED(three_bytes, "ret")
	PACKED(four_bytes, BTI "ret")
	PACKED(neighbour, "mov w1, 1001; mul w0, w0, w1; ret")));

int main(void)
{
	for (int i = 0; i < 10; i++) {
		one_byte();
		printf("%d %d %d\n", three_bytes(i), four_bytes(i), neighbour(i));
	}
}
