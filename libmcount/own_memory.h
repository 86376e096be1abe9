/*
 * own_memory: keeps the tracer's lasting mappings out of the program's mlockall(), where they
 * would use up its limit on locked memory. Whoever makes such a mapping adds it here.
 */
#pragma once

#include "utils/base.h"

/* Safe in signal handlers. */
void own_memory_add(const void *start, size_t size);

/* For memory that was mapped anew inside a range that has been added. */
void own_memory_unlock(const void *start, size_t size);

/* From now on the program may be locking all that is mapped. */
void own_memory_expect_locks(void);

/* Locks every other mapping, as mlockall() would. False if that takes the real call. */
bool own_memory_lock_all_else(bool only_on_fault);
