/* safe_thread: finds a thread that holds no lock of the allocator's or the loader's. */
#pragma once

#include "cmds/record/attach/target.h"

/* Leaves it as the only one of the target's halt. The others run on, and so free what they hold. */
struct error *safe_thread_halt(struct target *target, struct halted_thread **out);
