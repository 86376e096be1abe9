// Direct and indirect calls within the first five bytes; one returns into those bytes.
// calls: direct=5 by_register=5 by_global=5 by_stack=5 leaf=20
// nests: direct>leaf by_register>leaf by_global>leaf by_stack>leaf
#include "hazard.h"

u64 (*target)(u64) = leaf;

u64 direct(u64), by_register(u64, u64 (*)(u64)), by_global(u64), by_stack(u64, u64 (*)(u64));
#define AROUND(call) "push %rsi;" CFA(8) call "; pop %rsi;" CFA(-8) "add $1, %rax; ret"
X86(ASM(FUNC(direct, AROUND("call leaf"))
        FUNC(by_register, AROUND("call *%rsi"))
        FUNC(by_global, AROUND("call *target(%rip)"))
        FUNC(by_stack, AROUND("call *(%rsp)"))));
ARM(ASM(FUNC(direct, ENTER "bl leaf" LEAVE)
        FUNC(by_register, ENTER "blr x1" LEAVE)
        FUNC(by_global, "adrp x1, target;" ENTER "ldr x1, [x1, :lo12:target]; blr x1" LEAVE)
        FUNC(by_stack, "str x1, [sp, -16]!;" CFA(16) "ldr x2, [sp], 16;" CFA(-16) ENTER "blr x2" LEAVE)));

int main(void)
{
	for (int i = 0; i < 5; i++)
		printf("%lu %lu %lu %lu\n", direct(i), by_register(i, leaf), by_global(i),
		       by_stack(i, leaf));
}
