// The first instruction addresses data relative to rip, some with an immediate after the offset.
// calls: load=5 address=5 is_three=5 is_large=5 store=5 load_double=5
// cpu: x86_64
#include "hazard.h"

int value;
double real = 2.5;

int load(void), *address(void), is_three(void), is_large(void);
void store(void);
double load_double(void);
ASM(FUNC(load, "mov value(%rip), %eax; ret")
    FUNC(address, "lea value(%rip), %rax; ret")
    FUNC(is_three, "cmpl $3, value(%rip); sete %al; movzbl %al, %eax; ret")
    FUNC(is_large, "cmpl $70000, value(%rip); sete %al; movzbl %al, %eax; ret")
    FUNC(store, "movl $70000, value(%rip); ret")
    FUNC(load_double, "movsd real(%rip), %xmm0; ret"));

int main(void)
{
	for (int i = 0; i < 5; i++) {
		value = i;
		printf("%d %d %d\n", load(), address() == &value, is_three());
		store();
		printf("%d %g\n", is_large(), load_double());
	}
}
