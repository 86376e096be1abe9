// One function runs on into the next, which counts as a tail call; another has two names.
// calls: scale_next=10 scale=20 original+alias=20
#include "hazard.h"

int scale_next(int), scale(int), original(int), alias(int);
ASM(FUNC(scale_next, "add $1000, %edi")
    PACKED(scale, "imul $1001, %edi, %eax; ret")
    FUNC(original, "imul $1003, %edi, %eax; ret")
    ".globl alias; .type alias, @function; .set alias, original; .size alias, 7\n");

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%d %d %d %d\n", scale_next(i), scale(i), original(i), alias(i));
}
