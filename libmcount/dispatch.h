/*
 * dispatch: the callbacks of arch/runtime.h. They handle a site's first call, a full block, a
 * capture and a tap. They run on the program's stack, perhaps in a signal handler.
 */
#pragma once

#include "arch/runtime.h"

void dispatch_start(void);

/* A call or a return, with what its hook captures. */
void dispatch_write_event(const struct arch_hook *hook, const struct arch_registers *registers,
			  uint32_t word, uint64_t sp);
