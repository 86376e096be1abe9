/*
 * welcome: how a new program image finds the recorder.
 *
 * Its environment holds an invitation. It connects to the abstract socket named there, checks who
 * listens, sends a greeting, and gets a welcome with the descriptor of the pool.
 */
#pragma once

#include "utils/base.h"

#define RUNTIME_NAME "libmcount.so"

/* Under a lower limit, mapping it might leave no room for the program and its libraries. */
#define RUNTIME_LEAST_ADDRESS_SPACE (64 << 20)

/* The value joins the socket's name, the secret and the recorder's uid, all in hex. */
#define INVITATION_VARIABLE "CALLTRAIL_RECORDER"
#define INVITATION_NAME_SIZE 16
#define INVITATION_SECRET_SIZE 32
#define INVITATION_UID_SIZE 8
#define INVITATION_SIZE (INVITATION_NAME_SIZE + INVITATION_SECRET_SIZE + INVITATION_UID_SIZE)

#define SOCKET_PREFIX "calltrail-"

/* Changes with any layout in wire/. */
#define WIRE_VERSION 7

struct greeting {
	uint32_t version;
	uint32_t pid;
	char secret[INVITATION_SECRET_SIZE];
};

struct welcome {
	uint32_t image;
	uint32_t block_count;
	uint32_t block_flags;
	uint32_t uses_ticks;        /* otherwise events carry ns of `clock` */
	int32_t clock;              /* a clockid_t */
	uint32_t vdso_offset;       /* of clock_gettime in the vDSO, or 0 */
	uint32_t is_untimed;        /* events need not carry a time */
	uint32_t has_threads;       /* besides the one that has greeted */
	uint64_t forbidden;         /* by seccomp filters that it may have (wire/sandbox.h) */
	uint64_t longest_wait_ns;   /* for the recorder, or 0 for no limit */
	uint32_t starts_unselected; /* calls are hidden until one has SCOPE_SELECTS */
	uint32_t levels;            /* of calls that are shown, or SCOPE_ANY_LEVELS */
	uint64_t signals;           /* bit N - 1: report signal N in place of delivering it */
};
