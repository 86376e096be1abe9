/*
 * system_call: one that the traced program does not notice.
 *
 * The kernel clears all of SVE's state beyond the 128 bits of each vector, and leaves SME's
 * streaming mode. A function's arguments may lie there, so they are saved around the call.
 */
#include "arch/arch.h"

enum {
	FEATURES_KNOWN = 1,
	HAS_SVE = 2,
	HAS_SME = 4,
};

#define STATE_IN_VECTORS 34 /* 32 vectors, and 16 predicates of an eighth each */

#define FOR_EACH_REGISTER(operation)                                                               \
	".arch_extension sve\n"                                                                    \
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" operation                                \
	" p\\n, [%0, \\n, mul vl]\n" operation " z\\n, [%0, 2 + \\n, mul vl]\n"                    \
	".endr\n"                                                                                  \
	".irp n, 16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" operation                      \
	" z\\n, [%0, 2 + \\n, mul vl]\n"                                                           \
	".endr"

/* The kernel answers for these registers, and shows only what it supports. */
static unsigned features(void)
{
	static unsigned known;
	uint64_t first, second;

	if (!known) {
		__asm__("mrs %0, id_aa64pfr0_el1; mrs %1, id_aa64pfr1_el1"
			: "=r"(first), "=r"(second));
		known = FEATURES_KNOWN | (first >> 32 & 15 ? HAS_SVE : 0) |
			(second >> 24 & 15 ? HAS_SME : 0);
	}
	return known;
}

static bool is_streaming(void)
{
	uint64_t control = 0;

	if (features() & HAS_SME)
		__asm__ volatile("mrs %0, s3_3_c4_c2_2" : "=r"(control)); /* svcr */
	return control & 1;
}

static inline long call_plainly(long number, long a, long b, long c, long d, long e, long f)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;

	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

long arch_system_call(long number, long a, long b, long c, long d, long e, long f)
{
	bool was_streaming = is_streaming();
	size_t vector_size;

	if (!was_streaming && !(features() & HAS_SVE))
		return call_plainly(number, a, b, c, d, e, f);
	__asm__ volatile(".arch_extension sve\nrdvl %0, 1" : "=r"(vector_size));

	_Alignas(16) uint8_t state[STATE_IN_VECTORS * vector_size];

	__asm__ volatile(FOR_EACH_REGISTER("str") : : "r"(state) : "memory");

	long result = call_plainly(number, a, b, c, d, e, f);

	if (was_streaming)
		__asm__ volatile(".inst 0xd503437f"); /* smstart sm */
	__asm__ volatile(FOR_EACH_REGISTER("ldr") : : "r"(state) : "memory");
	return result;
}
