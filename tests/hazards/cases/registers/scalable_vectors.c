// SVE's vectors and predicates keep their whole length across calls, though any system call that
// the tracer makes would cut them.
// calls: step=20000 keep=1
// flags: -march=armv8-a+sve
// cpu: aarch64
#include "hazard.h"
#include <sys/auxv.h>

u64 keep(u64 rounds);
#define EACH(code) ".irp n, 0,1,7,8,15,16,23,31;" code "; .endr;"
ASM(FUNC(step, EACH("add z\\n\\().d, p1/m, z\\n\\().d, z2.d") "not p1.b, p2/z, p1.b; ret")
    FUNC(keep, ENTER "stp d8, d15, [sp, -16]!;" CFA(16) "index z2.d, 1, 3; ptrue p2.d; ptrue p1.d, mul3;"
               EACH("index z\\n\\().d, 5, 7") "1: bl step; subs x0, x0, 1; b.ne 1b;"
               EACH("add z2.d, z2.d, z\\n\\().d") "uaddv d0, p2, z2.d; fmov x0, d0;"
               "ldp d8, d15, [sp], 16;" CFA(-16) LEAVE));

int main(void)
{
	SKIP_UNLESS(getauxval(AT_HWCAP) & HWCAP_SVE);
	printf("%lu\n", keep(20000));
}
