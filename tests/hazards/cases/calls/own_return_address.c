// Functions ask who called them, directly and after a tail call.
// needs: loader
// calls: who_called=20 forward=10 leaf=20
// link: -rdynamic
#include "hazard.h"

KEEP const char *who_called(void)
{
	Dl_info caller;
	leaf(1);
	CHECK(dladdr(__builtin_return_address(0), &caller));
	return caller.dli_sname ? caller.dli_sname : "nobody";
}

const char *forward(void);
X86(ASM(FUNC(forward, "mov $1001, %eax; jmp who_called")));
ARM(ASM(FUNC(forward, "mov w0, 1001; b who_called")));

int main(void)
{
	for (int i = 0; i < 10; i++) {
		puts(who_called());
		puts(forward());
	}
}
