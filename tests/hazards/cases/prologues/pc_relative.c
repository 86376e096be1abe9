// The first instruction takes an address, or loads a literal, relative to itself.
// calls: near=5 page=5 word=5 wide=5 negative=5 single=5 real=5 vector=5 prefetch=5
// cpu: aarch64
#include "hazard.h"

int value;

char *near(void);
int *page(void);
u64 word(void), wide(void), negative(void), vector(void), prefetch(u64);
float single(void);
double real(void);
ASM(FUNC(near, "adr x0, near + 7; ret")
    FUNC(page, "adrp x0, value; add x0, x0, :lo12:value; ret")
    FUNC(word, "ldr w0, 1f; ret")
    FUNC(wide, "ldr x0, 1f; ret")
    FUNC(negative, "ldrsw x0, 1f; ret")
    FUNC(single, "ldr s0, 1f; ret")
    FUNC(real, "ldr d0, 1f; ret")
    FUNC(vector, "ldr q0, 1f; mov x0, v0.d[1]; ret")
    FUNC(prefetch, "prfm pldl1keep, 1f; ret")
    ".p2align 4; 1: .quad 0x40040000c0200000, 1001\n");

int main(void)
{
	for (int i = 0; i < 5; i++) {
		CHECK(near() == (char *)near + 7 && page() == &value);
		printf("%lx %lx %lx %g %g %lu %lu\n", word(), wide(), negative(), single(), real(),
		       vector(), prefetch(i));
	}
}
