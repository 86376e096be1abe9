// The call in a function's first five bytes throws: unwinding goes on through the function that made it.
// calls: relay=10 thrower=10
// link: -static-libstdc++ -static-libgcc
#include "hazard.h"

KEEP int thrower(int x) { throw x * 1001; }

UNMANGLED int relay(int);
X86(ASM(FUNC(relay, "push %rax;" CFA(8) "call thrower; pop %rcx;" CFA(-8) "ret")));
ARM(ASM(FUNC(relay, ENTER "bl thrower" LEAVE)));

int main()
{
	for (int i = 0; i < 10; i++) {
		try {
			relay(i);
		} catch (int value) {
			printf("%d\n", value);
		}
	}
}
