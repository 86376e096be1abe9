/*
 * imports: all that libmcount takes from the process.
 *
 * Each is weak and has no version, and libmcount needs no library, so every loader accepts it.
 * The address of one that the process lacks is null.
 */
#pragma once

#include <link.h>
#include <unistd.h>

#include "utils/base.h"

#pragma weak _r_debug

/* musl's counterpart of that. */
extern struct r_debug *_dl_debug_addr __attribute__((weak));
#pragma weak __environ

/* glibc has it since 2.32. */
extern char __libc_single_threaded __attribute__((weak));

static inline bool loader_is_glibc(void)
{
	return &_r_debug != NULL;
}
