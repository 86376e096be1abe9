/*
 * sequence: restartable sequences (rseq). A thread that was stopped in one must not go on in it.
 *
 * The kernel sees to that only if the thread is still there when it next runs.
 */
#pragma once

#include "binary/process/halted_thread.h"

/* The address of the abort handler if the thread is inside a sequence; else 0. */
uint64_t sequence_way_out(const struct halt *halt, const struct halted_thread *thread,
			  struct address_space *space);
