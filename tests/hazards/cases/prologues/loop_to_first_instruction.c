// Loops lead back to the first instruction by each kind of branch, from near and from far, with
// and without padding in reach.
// calls: by_b=5 by_flags=5 by_bit=5 after_bti=5 after_signing=5 signing_again=5 far=5 exclusive=5
// cpu: aarch64
#include "hazard.h"

u64 by_b(u64), by_flags(u64), by_bit(u64), after_bti(u64), after_signing(u64), signing_again(u64);
u64 far(u64), exclusive(u64 *);
#define WORK(count) ".rept " #count "; add x1, x1, 1; .endr;"
ASM(FUNC(by_b, "1: cbz x0, 2f; sub x0, x0, 1;" WORK(100) "b 1b; 2: ret")
    PACKED(by_flags, "1: subs x0, x0, 1; b.pl 1b; ret")
    PACKED(by_bit, "1: sub x0, x0, 1;" WORK(100) "tbz x0, 63, 1b; ret")
    FUNC(after_bti, BTI "1: sub x0, x0, 1; tbz x0, 63, 1b; ret")
    FUNC(after_signing, "hint 25; 1: sub x0, x0, 1; tbz x0, 63, 1b; hint 29; ret")
    FUNC(signing_again, "1: hint 27; sub x0, x0, 1; hint 31; tbz x0, 63, 1b; ret")
    FUNC(exclusive, "1: ldxr x1, [x0]; add x1, x1, 1; stxr w2, x1, [x0]; cbnz w2, 1b; ret")
    FUNC(far, "1: subs x0, x0, 1;" WORK(20000) "b.pl 1b; ret"));

int main(void)
{
	for (u64 i = 0, count = 0; i < 5; i++) {
		exclusive(&count);
		printf("%lu %lu %lu %lu %lu %lu %lu %lu\n", by_b(i), by_flags(i), by_bit(i),
		       after_bti(i), after_signing(i), signing_again(i), far(i), count);
	}
}
