/*
 * inbox: finds a place for a received recording, within one directory.
 *
 * Whatever name is asked for, the place is a new directory directly inside. No link is followed,
 * and nothing is deleted or overwritten. Many processes may use one inbox at once.
 */
#pragma once

#include "utils/error.h"

struct inbox_place {
	char *name;
	int directory; /* locked while it is open, so that the name stays this recording's */
	int file;
};

/* In the current directory. A finished recording of that name moves to NAME.old, NAME.old.2, ... */
struct error *inbox_take_place(const char *wanted, struct inbox_place *out);
void inbox_leave_place(struct inbox_place *place);
