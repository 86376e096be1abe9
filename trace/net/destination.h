/*
 * destination: creates the directory for a received recording, inside the current directory.
 *
 * Whatever name the sender asks for, the result is a new directory directly inside. No link is
 * followed, and nothing is deleted or overwritten. Many processes may do this in one directory at
 * once. Only receiver.c creates one.
 */
#pragma once

#include "utils/error.h"

struct destination {
	char *name;
	int directory; /* locked while it is open, so that the name stays this recording's */
	int file;
};

/* A finished recording of that name moves to NAME.old, NAME.old.2, ... */
struct error *destination_create(const char *wanted, struct destination *out);
