// A function's .cold part, in another section, jumps back into its first five bytes.
// calls: triple_abs=11 triple_abs.cold=0
// spared: triple_abs
#include "hazard.h"

int triple_abs(int);
X86(ASM(FUNC(triple_abs,
             "mov %edi, %eax; .Lretry: test %eax, %eax; nop; js triple_abs.cold;"
             "lea (%rax,%rax,2), %eax; ret")
        ".section .text.unlikely, \"ax\", @progbits\n.type triple_abs.cold, @function\n"
        "triple_abs.cold: .cfi_startproc; neg %eax; add $1000, %eax; jmp .Lretry; .cfi_endproc\n"
        ".size triple_abs.cold, . - triple_abs.cold\n.text\n"));
ARM(ASM(FUNC(triple_abs,
             "mov w1, w0; .Lretry: tbnz w1, 31, triple_abs.cold; add w0, w1, w1, lsl 1; ret")
        ".section .text.unlikely, \"ax\", @progbits\n.p2align 2\n.type triple_abs.cold, @function\n"
        "triple_abs.cold: .cfi_startproc; neg w1, w1; add w1, w1, 1000; b .Lretry; .cfi_endproc\n"
        ".size triple_abs.cold, . - triple_abs.cold\n.text\n"));

int main(void)
{
	for (int i = -5; i <= 5; i++)
		printf("%d\n", triple_abs(i));
}
