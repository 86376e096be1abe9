/*
 * cut_call: makes a system call that a ptrace stop has interrupted end as it would have.
 *
 * The kernel restarts most calls. But some fail with EINTR, some start their timeout afresh, and
 * some return what they have transferred so far. A thread in one of those finishes it in the code
 * of arch/resumption.h. For halt.c, and for whoever changes a halted thread's `state`.
 */
#pragma once

#include "binary/process/halted_thread.h"

/* Just before the thread is stopped. */
void cut_call_look(struct halted_thread *thread);

/* Once it has stopped, and `actual` is read: fills in `state` and `cut`. */
void cut_call_find(struct halt *halt, struct halted_thread *thread);

/* Works out `actual` from those, as of now, and gives it to the thread. */
bool cut_call_arrange(struct halt *halt, struct halted_thread *thread);

/* After the last arrangement, before the threads go on. */
void cut_call_tidy(struct halt *halt);
