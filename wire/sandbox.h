/*
 * sandbox: works out which of the tracer's system calls a seccomp filter forbids.
 *
 * A use is forbidden unless the filter surely runs it or fails it with an errno. A set of uses is a
 * mask with a bit for each. The list of uses has every call that libmcount makes, and those that
 * attaching causes in a process. It is freestanding, and runs no filter in the kernel.
 */
#pragma once

#include <linux/filter.h>

#include "utils/base.h"

#define SANDBOX_ANY_ARGUMENT (-1)

enum sandbox_need {
	NEEDED_TO_START = 1,  /* libmcount makes it before it knows what is forbidden */
	NEEDED_TO_LOAD = 2,   /* by dlopen() */
	NEEDED_TO_BORROW = 4, /* for any call in a borrowed thread */
	NEEDED_TO_TRACE = 8,  /* without it, some calls or their ends are missing */
	NEEDED_TO_MAP = 16,   /* in place of dlopen() */
	NEEDED_FOR_A_THREAD = 32,
};

/* A system call, with the one argument that filters are known to look at. */
struct sandbox_use {
	char name[20];
	uint16_t number;
	int8_t argument; /* from 0, or SANDBOX_ANY_ARGUMENT */
	uint8_t needs;
	uint32_t value;
};

extern const struct sandbox_use sandbox_uses[];
extern const size_t sandbox_use_count;

/* It stands for any call that is not listed, and is set for every filter. */
#define SANDBOX_UNLISTED (1ULL << 63)
#define SANDBOX_EVERYTHING UINT64_MAX

/* The bit of a call. */
uint64_t sandbox_use_of(long number, const long arguments[6]);

/* The bit of a call whose arguments do not matter. */
static inline uint64_t sandbox_use_of_number(long number)
{
	return sandbox_use_of(number, (const long[6]){});
}

/* The uses with any of these needs. */
uint64_t sandbox_needed(unsigned needs);

/* Whatever cannot be shown to be safe counts as forbidden. `audit_arch` names the host's CPU. */
uint64_t sandbox_forbidden_by(const struct sock_filter *filter, size_t length, uint32_t audit_arch);
