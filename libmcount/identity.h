/*
 * identity: the ids of the calling thread, also where a seccomp filter refuses getpid() or
 * gettid(). Safe in signal handlers.
 */
#pragma once

#include "utils/base.h"

void identity_start(void);

/* 0 if there is no way to know. */
uint32_t identity_tid(void);
uint32_t identity_pid(void);

/* That of another thread, by its thread pointer. 0 if there is no way to know. */
uint32_t identity_tid_at(uint64_t thread_pointer);

/* To be called by the first thread of a forked child. */
void identity_note_fork(void);
