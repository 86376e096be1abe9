// errno and the floating-point mode and flags pass through entries and exits untouched.
// calls: swap_errno=200000 swap_mxcsr=200000
#include "hazard.h"
#include <xmmintrin.h>

KEEP int swap_errno(volatile int next)
{
	int previous = errno;
	errno = next;
	return previous;
}

KEEP unsigned swap_mxcsr(unsigned next)
{
	unsigned previous = _mm_getcsr();
	_mm_setcsr(next);
	return previous;
}

static void *work(void *unused)
{
	const unsigned normal = 0x1f80, round_up = 0x5f80, flush_to_zero = 0x9f80;
	for (int i = 1; i <= 100000; i++) {
		errno = i;
		CHECK(swap_errno(-i) == i && errno == -i);
		_mm_setcsr(round_up);
		CHECK(swap_mxcsr(flush_to_zero) == round_up && _mm_getcsr() == flush_to_zero);
	}
	_mm_setcsr(normal);
	return unused;
}

int main(void)
{
	work(NULL);
	join_thread(start_thread(work, 0));
	puts("preserved");
}
