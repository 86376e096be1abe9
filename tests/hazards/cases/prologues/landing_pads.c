// In a library that BTI guards, traced functions are reached through pointers by each kind of
// landing pad, and one that has none still faults: the guard outlives the patching.
// calls: with_bti=10 signed_a=10 signed_b=10 call_it=31 jump_to_it=10 bare=0
// library: guarded
// flags: -mbranch-protection=standard
// libflags: -nostartfiles
// link: -lguarded
// options: -P .@libguarded
// cpu: aarch64
#include "hazard.h"

u64 with_bti(u64), signed_a(u64), signed_b(u64), bare(u64);
u64 call_it(u64, u64 (*)(u64)), jump_to_it(u64, u64 (*)(u64));

#ifdef LIBRARY
ASM(FUNC(with_bti, BTI "add x0, x0, 1; ret")
    FUNC(signed_a, "hint 25; add x0, x0, 2; hint 29; ret")
    FUNC(signed_b, "hint 27; add x0, x0, 3; hint 31; ret")
    FUNC(bare, "add x0, x0, 4; ret")
    FUNC(call_it, BTI ENTER "blr x1" LEAVE)
    FUNC(jump_to_it, BTI "mov x17, x1; br x17"));
#else
#include <sys/auxv.h>

static void on_fault(int number, siginfo_t *info, void *context)
{
	CHECK(info->si_addr == bare);
	puts("the branch to a missing landing pad faulted");
	exit(0);
}

int main(void)
{
	u64 x = 0;

	SKIP_UNLESS(getauxval(AT_HWCAP2) & HWCAP2_BTI);
	sigaction(SIGILL, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO },
		  NULL);
	for (int i = 0; i < 10; i++) {
		x = call_it(call_it(call_it(x, signed_a), signed_b), i % 2 ? with_bti : leaf);
		x = jump_to_it(x, i % 2 ? leaf : with_bti);
	}
	printf("%lu\n", x);
	call_it(x, bare);
	return 1;
}
#endif
