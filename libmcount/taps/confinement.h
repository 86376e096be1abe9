/*
 * confinement: notices when the program loads a seccomp filter or disables the CPU's counter.
 *
 * The taps call it before the kernel acts, so that libmcount stops making what would now be fatal.
 */
#pragma once

#include "utils/base.h"

/* Each takes the arguments of the call. */
void confinement_see_prctl(int option, uint64_t second, uint64_t third);
void confinement_see_seccomp(unsigned operation, unsigned flags, uint64_t program);
