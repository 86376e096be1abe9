/*
 * safe_thread: finds a thread that can call dlopen() or libmcount without a deadlock, because it
 * holds no lock of the allocator's or the loader's. It searches for a few seconds at most.
 */
#pragma once

#include "recorder/attach/target.h"

/*
 * Leaves that thread as the only halted one. The others run on, and so release the locks that they
 * hold. Its seccomp filters allow every use that has one of the sandbox_need bits in `needs`.
 */
struct error *safe_thread_halt(struct target *target, unsigned needs, struct halted_thread **out);
