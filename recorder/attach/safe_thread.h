/* safe_thread: finds a thread that holds no lock of the allocator's or the loader's. */
#pragma once

#include "recorder/attach/target.h"

/*
 * Leaves it as the only one of the target's halt. The others run on, and so free what they hold.
 * Its seccomp filters allow what has any of these sandbox_need bits.
 */
struct error *safe_thread_halt(struct target *target, unsigned needs, struct halted_thread **out);
