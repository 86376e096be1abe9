// One function runs on into the next, which counts as a tail call; another has two names.
// calls: scale_next=10 scale=20 original+alias=20
#include "hazard.h"

int scale_next(int), scale(int), original(int), alias(int);
X86(ASM(FUNC(scale_next, "add $1000, %edi")
        PACKED(scale, "imul $1001, %edi, %eax; ret")
        FUNC(original, "imul $1003, %edi, %eax; ret")
        ".globl alias; .type alias, @function; .set alias, original; .size alias, 7\n"));
ARM(ASM(FUNC(scale_next, "add w0, w0, 1000")
        PACKED(scale, "add w0, w0, w0, lsl 10; ret")
        FUNC(original, "add w0, w0, w0, lsl 9; ret")
        ".globl alias; .type alias, @function; .set alias, original; .size alias, 8\n"));

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%d %d %d %d\n", scale_next(i), scale(i), original(i), alias(i));
}
