/*
 * lock: what a NOTE_LOCK says. Its sp is the lock's address, and its payload one word.
 *
 * A release or a signal is noted before it is done, and an acquisition after. So the notes of all
 * threads, in the order of time, never show two owners of one mutex. The numbers are part of the
 * recording's format.
 */
#pragma once

#include "utils/base.h"

enum lock_action {
	LOCK_REQUEST, /* the thread may have to wait from now on */
	LOCK_ACQUIRE, /* it has the lock, or has been woken from a condition */
	LOCK_GIVE_UP, /* the request has timed out or failed */
	LOCK_RELEASE,
	LOCK_SIGNAL, /* also sem_post() */
	LOCK_BROADCAST,
	LOCK_DESTROY,
	LOCK_ACTIONS
};

enum lock_kind {
	LOCK_MUTEX,
	LOCK_SPIN,
	LOCK_FOR_READING, /* an rwlock. This also stands for either use of it in a release */
	LOCK_FOR_WRITING,
	LOCK_CONDITION,
	LOCK_SEMAPHORE,
	LOCK_KINDS
};

struct lock_note {
	uint64_t caller : 48; /* the return address of the call */
	uint64_t action : 8, kind : 8;
};

/* A TAP_LOCK's `companion`: what the function does, in the low byte, and to which kind of lock. */
static inline uint32_t lock_operation(enum lock_action action, enum lock_kind kind)
{
	return 1U << 16 | kind << 8 | action;
}
