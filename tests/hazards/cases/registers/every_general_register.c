// Every register keeps its value into a call and out of it: x8, x16, x17 and x18 too. One call
// goes by way of a tail call through x16, and one returns through another register than x30.
// calls: check=3000 plain=3000 relay=3000 through_x16=3000 other_way_back=3000
// nests: check>relay relay>through_x16
// cpu: aarch64
#include "hazard.h"

u64 check(u64);
#define EACH(code) ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18;" code "; .endr;"
#define MIX EACH("add x0, x\\n, x0, lsl 1; eor x\\n, x\\n, x0")
ASM(FUNC(plain, MIX "ret")
    FUNC(relay, "adr x16, through_x16; br x16")
    FUNC(through_x16, BTI "adr x1, through_x16; sub x16, x16, x1; mov x1, 1;" MIX "ret")
    FUNC(other_way_back, ENTER "ldp x29, x1, [sp], 16;" CFA(-16) "mov x30, 0; ret x1")
    FUNC(check, ENTER EACH("add x\\n, x0, \\n") "bl plain;" MIX "bl relay;" MIX
                "bl other_way_back; mov x1, 1;" MIX LEAVE));

int main(void)
{
	u64 x = 1;
	for (int i = 0; i < 3000; i++)
		x = check(x);
	printf("%lu\n", x);
}
