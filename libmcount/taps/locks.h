/* locks: notes what the program does with its locks, for `record --locks` (wire/lock.h). */
#pragma once

#include "arch/runtime.h"

/* At the entry of a function with TAP_LOCK. */
void locks_observe(const struct arch_hook *hook, struct arch_registers *registers);

/* The code that runs as that function. */
uint64_t locks_target(const struct arch_hook *hook);
