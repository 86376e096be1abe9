/*
 * server: accepts the recordings that `record --host` sends. It is the whole of `recv`.
 *
 * Each sender gets a process of its own, so a slow or broken one cannot hold up the others. The
 * server changes the process's directory and signal handlers.
 */
#pragma once

#include "utils/base.h"
#include "utils/error.h"

/* Zero listens on the loopback address, at the default port. */
struct server_options {
	const char *address, *port;
	const char *command; /* for the shell, after each recording; or NULL */
	uint64_t most_size;  /* of one recording, or 0 for no limit */
};

/* Creates `directory` if need be, and stores recordings there. It returns only on a failure. */
struct error *server_run(const struct server_options *options, const char *directory);
