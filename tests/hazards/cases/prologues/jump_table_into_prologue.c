// Only a jump table reveals that the third byte of the function is a branch target.
// calls: interpret=3
// spared: interpret
#include "hazard.h"

// Opcodes: 0 does nothing, 1 adds seven, 2 returns.
int interpret(const char *program);
X86(ASM(FUNC(interpret,
             "xor %eax, %eax;"
             ".Lnext: movzbl (%rdi), %ecx; inc %rdi; lea .Ltable(%rip), %rdx;"
             "movslq (%rdx,%rcx,4), %rcx; add %rdx, %rcx; jmp *%rcx;"
             ".Ladd: add $7, %eax; movzbl (%rdi), %ecx; inc %rdi;"
             "movslq (%rdx,%rcx,4), %rcx; add %rdx, %rcx; jmp *%rcx;"
             ".Ldone: ret")
        ".section .rodata; .p2align 2\n"
        ".Ltable: .long .Lnext - .Ltable, .Ladd - .Ltable, .Ldone - .Ltable\n.text\n"));
ARM(ASM(FUNC(interpret,
             "mov w3, 0;"
             ".Lnext: ldrb w1, [x0], 1; adrp x2, .Ltable; add x2, x2, :lo12:.Ltable;"
             "ldrsw x1, [x2, x1, lsl 2]; add x1, x1, x2; br x1;"
             ".Ladd: add w3, w3, 7; b .Lnext;"
             ".Ldone: mov w0, w3; ret")
        ".section .rodata; .p2align 2\n"
        ".Ltable: .long .Lnext - .Ltable, .Ladd - .Ltable, .Ldone - .Ltable\n.text\n"));

int main(void)
{
	printf("%d\n", interpret("\1\2"));
	printf("%d\n", interpret("\0\1\0\0\1\2"));
	printf("%d\n", interpret("\1\1\0\1\2"));
}
