// A loop's head is the function's first byte, as compilers emit for scans: iterations are not calls.
// calls: last_node=8
#include "hazard.h"

struct node {
	struct node *next;
};

struct node *last_node(struct node *);
X86(ASM(FUNC(last_node, "1: mov %rdi, %rax; mov (%rdi), %rdi; test %rdi, %rdi; jnz 1b; ret")));
ARM(ASM(FUNC(last_node, "1: mov x1, x0; ldr x0, [x0]; cbnz x0, 1b; mov x0, x1; ret")));

int main(void)
{
	struct node list[8];
	for (int i = 0; i < 8; i++)
		list[i].next = i < 7 ? &list[i + 1] : NULL;
	for (int i = 0; i < 8; i++)
		printf("%td\n", last_node(&list[i]) - list);
}
