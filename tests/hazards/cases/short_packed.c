// Functions shorter than a 5-byte jump, each followed at once by the next function.
// calls: one_byte=10 three_bytes=10 four_bytes=10 neighbour=10
// spared: one_byte three_bytes four_bytes
// cpu: x86_64
#include "hazard.h"

void one_byte(void);
int three_bytes(int), four_bytes(int), neighbour(int);
ASM(FUNC(one_byte, "ret")
    PACKED(three_bytes, "mov %edi, %eax; ret")
    PACKED(four_bytes, "lea 1(%rdi), %eax; ret")
    PACKED(neighbour, "imul $1001, %edi, %eax; ret"));

int main(void)
{
	for (int i = 0; i < 10; i++) {
		one_byte();
		printf("%d %d %d\n", three_bytes(i), four_bytes(i), neighbour(i));
	}
}
