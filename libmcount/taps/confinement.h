/* confinement: sees the program restrict itself, just before the kernel does. */
#pragma once

#include "utils/base.h"

/* Each takes the arguments of the call. */
void confinement_see_prctl(int option, uint64_t second, uint64_t third);
void confinement_see_seccomp(unsigned operation, unsigned flags, uint64_t program);
