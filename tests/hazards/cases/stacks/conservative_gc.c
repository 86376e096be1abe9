// A conservative collector scans only stack and registers: a caller's callee-saved values must stay there.
// calls: hold=5 scan=5
#include "hazard.h"

#define TAG 0x5a5a00000000ul
static char *stack_top;

// Counts how many of the six tagged values are on the stack once the registers are spilled.
KEEP int count_tags(void)
{
	int seen = 0;
	for (volatile u64 *word = __builtin_frame_address(0); (char *)word < stack_top; word++)
		if (*word - TAG < 6)
			seen |= 1 << (*word - TAG);
	return __builtin_popcount(seen);
}

int hold(void);
#define SAVED "rbx, rbp, r12, r13, r14, r15"
#define PUSH_ALL "sub $8, %rsp;" CFA(8) "\n.irp r, " SAVED "\n push %\\r;" CFA(8) "\n.endr\n"
#define POP_ALL                                                                                    \
	"\n.irp r, r15, r14, r13, r12, rbp, rbx\n pop %\\r;" CFA(                                  \
		-8) "\n.endr\n add $8, %rsp;" CFA(-8) "ret"
#define SIX(move, at)                                                                              \
	move " x19, x20," at ";" move " x21, x22, [sp, 16];" move " x23, x24, [sp, 32];"
#define SPILL ENTER SIX("stp", "[sp, -48]!") CFA(48)
#define RELOAD SIX("ldp", "[sp]") "add sp, sp, 48;" CFA(-48) LEAVE
X86(ASM(FUNC(scan, PUSH_ALL "call count_tags" POP_ALL)
        FUNC(hold, PUSH_ALL "movabs $0x5a5a00000000, %rbx; lea 1(%rbx), %rbp; lea 2(%rbx), %r12;"
                   "lea 3(%rbx), %r13; lea 4(%rbx), %r14; lea 5(%rbx), %r15; call scan" POP_ALL)));
ARM(ASM(FUNC(scan, SPILL "bl count_tags;" RELOAD)
        FUNC(hold, SPILL "mov x19, 0x5a5a00000000; add x20, x19, 1; add x21, x19, 2;"
                   "add x22, x19, 3; add x23, x19, 4; add x24, x19, 5; bl scan;" RELOAD)));

int main(void)
{
	stack_top = __builtin_frame_address(0);
	for (int i = 0; i < 5; i++)
		printf("%d of 6 roots found\n", hold());
}
