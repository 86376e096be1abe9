/* filters: which of the tracer's system calls seccomp forbids. The masks are of wire/sandbox.h. */
#pragma once

#include <sys/types.h>

#include "utils/base.h"
#include "utils/memory.h"

/*
 * What is forbidden in this process, and so in its children. The first call tries each use in a
 * child process.
 */
uint64_t filters_forbid_here(void);

/* It has no filter, or as many as this process, as when both run in one container. */
bool filters_are_like_ours(pid_t tid);

/*
 * Whether we may read another process's filters. That takes CAP_SYS_ADMIN, and no filter of our
 * own.
 */
bool filters_can_be_read(void);

/* Of a thread that ptrace has stopped. False if they cannot be read. */
bool filters_read(pid_t tid, uint64_t *forbidden);

/* A new string: the first few names. */
char *filters_name_uses(uint64_t uses) NEVER_NULL;
