#include <sys/auxv.h>

#include "arch/arch.h"

int arch_guard_protection(void)
{
	/* HWCAP2_BTI and PROT_BTI, which older headers lack. */
	const unsigned long has_bti = 1 << 17;
	const int guarded = 0x10;

	return getauxval(AT_HWCAP2) & has_bti ? guarded : 0;
}
