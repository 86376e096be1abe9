// Only a jump table reveals that the third byte of the function is a branch target.
// calls: interpret=3
// spared: interpret
#include "hazard.h"

// Opcodes: 0 does nothing, 1 adds seven, 2 returns.
int interpret(const char *program);
ASM(FUNC(interpret,
         "xor %eax, %eax;"
         ".Lnext: movzbl (%rdi), %ecx; inc %rdi; lea .Ltable(%rip), %rdx;"
         "movslq (%rdx,%rcx,4), %rcx; add %rdx, %rcx; jmp *%rcx;"
         ".Ladd: add $7, %eax; movzbl (%rdi), %ecx; inc %rdi;"
         "movslq (%rdx,%rcx,4), %rcx; add %rdx, %rcx; jmp *%rcx;"
         ".Ldone: ret")
    ".section .rodata; .p2align 2\n"
    ".Ltable: .long .Lnext - .Ltable, .Ladd - .Ltable, .Ldone - .Ltable\n.text\n");

int main(void)
{
	printf("%d\n", interpret("\1\2"));
	printf("%d\n", interpret("\0\1\0\0\1\2"));
	printf("%d\n", interpret("\1\1\0\1\2"));
}
