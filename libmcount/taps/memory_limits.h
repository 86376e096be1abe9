/* memory_limits: keeps the tracer from using up the program's limits on memory. */
#pragma once

#include "arch/runtime.h"

/* Takes less address space, if there is little. */
void memory_limits_fit_address_space(void);

/* The program is about to set a limit to the struct rlimit at `values`. */
void memory_limits_see_new_limit(int resource, uint64_t values);

/* In place of mlockall(). */
int memory_limits_lock_all(int flags, const struct arch_hook *hook);
