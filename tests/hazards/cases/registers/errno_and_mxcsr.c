// errno and the floating-point mode and flags pass through entries and exits untouched.
// calls: swap_errno=200000 swap_mxcsr=200000
#include "hazard.h"

// On aarch64, fpcr holds the mode.
#define GET_MODE()                                                                                 \
	({                                                                                         \
		u64 mode = 0;                                                                      \
		__asm__ volatile(X86("stmxcsr %0") ARM("mrs %0, fpcr")                             \
				 : X86("+m") ARM("=r")(mode));                                     \
		mode;                                                                              \
	})
#define SET_MODE(mode)                                                                             \
	({                                                                                         \
		u64 wanted = mode;                                                                 \
		__asm__ volatile(X86("ldmxcsr %0") ARM("msr fpcr, %0")                             \
				 :                                                                 \
				 : X86("m") ARM("r")(wanted));                                     \
	})

KEEP int swap_errno(volatile int next)
{
	int previous = errno;
	errno = next;
	return previous;
}

KEEP unsigned swap_mxcsr(unsigned next)
{
	unsigned previous = GET_MODE();
	SET_MODE(next);
	return previous;
}

static void *work(void *unused)
{
	const unsigned normal = X86(0x1f80) ARM(0), round_up = normal | X86(1 << 14) ARM(1 << 22);
	const unsigned flush_to_zero = normal | X86(1 << 15) ARM(1 << 24);
	for (int i = 1; i <= 100000; i++) {
		errno = i;
		CHECK(swap_errno(-i) == i && errno == -i);
		SET_MODE(round_up);
		CHECK(swap_mxcsr(flush_to_zero) == round_up && GET_MODE() == flush_to_zero);
	}
	SET_MODE(normal);
	return unused;
}

int main(void)
{
	work(NULL);
	join_thread(start_thread(work, 0));
	puts("preserved");
}
