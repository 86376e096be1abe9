/*
 * directory: puts a new recording under its name, and keeps the one before as NAME.old.
 *
 * Nothing but a recording is ever removed, and never one that is being written.
 */
#pragma once

#include "trace/format/store_writer.h"

/* For a recording that is known to hold something. */
struct error *directory_start_recording(const char *directory, struct store_writer **out);

/* A recording that displaces an earlier one only once it holds something. Zero is none. */
struct staged_recording {
	char *path;    /* its name */
	char *staging; /* where it is until then, or NULL */
	int folder;    /* open, if there is a path */
	bool is_new;   /* nothing had its name */
};

struct error *directory_stage_recording(const char *directory, struct staged_recording *staged,
					struct store_writer **out);

/* It holds something. A failure is told, and leaves it where it is. */
void directory_publish(struct staged_recording *staged);

/* After its writer is closed. Removes it if it was not published, or says if it has been moved. */
void directory_finish(struct staged_recording *staged, bool is_worthless);
