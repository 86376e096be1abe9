/*
 * rseq: finds out whether a stopped thread is inside a restartable sequence.
 *
 * Such a thread must go on at the abort handler. The kernel sees to that only if the thread's pc is
 * still in the sequence when it next runs, which a remote call prevents.
 */
#pragma once

#include "binary/process/halted_thread.h"

/* The address of the abort handler if the thread is inside a sequence; else 0. */
uint64_t rseq_abort_address(const struct halt *halt, const struct halted_thread *thread,
			    struct address_space *space);
