// Hand-written functions pass the carry and overflow flags in, and hand them back.
// calls: chain=40 add_with_carry=40
#include "hazard.h"

u64 chain(u64, u64);
X86(ASM(FUNC(add_with_carry, "mov $0, %eax; seto %al; adc %rsi, %rdi; ret")
        FUNC(chain, "mov $0, %ecx; add %rdi, %rdi; call add_with_carry;"
                    "setc %cl; seto %ch; shl $16, %eax; or %ecx, %eax; ret")));
ARM(ASM(FUNC(add_with_carry, "mrs x2, nzcv; adcs x0, x0, x1; ret")
        FUNC(chain, ENTER "adds x0, x0, x0; bl add_with_carry; mrs x0, nzcv; orr x0, x0, x2, lsr 4" LEAVE)));

int main(void)
{
	for (u64 i = 0; i < 40; i++)
		printf("%lx\n", chain(i << 60, ~i << 59));
}
