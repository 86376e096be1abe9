// Functions that never return begin with a call, and their callees see where they were called.
// calls: direct=5 indirect=5 escape=10
// cpu: aarch64
#include "hazard.h"

static jmp_buf back;
static char *volatile called_from;

KEEP void escape(void)
{
	called_from = __builtin_return_address(0);
	longjmp(back, 1);
}

void direct(void), indirect(void (*)(void));
ASM(FUNC(direct, "bl escape; brk 0") FUNC(indirect, "blr x0; brk 0"));

int main(void)
{
	for (volatile int i = 0; i < 5; i++) {
		if (!setjmp(back))
			direct();
		CHECK(called_from == (char *)direct + 4);
		if (!setjmp(back))
			indirect(escape);
		CHECK(called_from == (char *)indirect + 4);
	}
}
