/*
 * tracefs: the kernel's tracing files, and the undoing of whatever we change in them.
 *
 * Before a change is made, its undoing is handed to a process of its own. That one acts when the
 * recorder closes the tracefs or dies, be it by SIGKILL. Paths count from the top of tracefs.
 */
#pragma once

#include "utils/base.h"
#include "utils/error.h"

struct tracefs;

/* Where none is mounted, root gets a mount that nobody else sees. */
struct error *tracefs_open(struct tracefs **out);

/* Waits until all is undone. Whatever else uses the changed files must be closed first. */
void tracefs_close(struct tracefs *tracefs);

/* The top, for openat(). */
int tracefs_fd(const struct tracefs *tracefs);

/* A name for things of ours, which no other recorder has. */
const char *tracefs_own_name(const struct tracefs *tracefs);

/* Starts the process that undoes. It must precede the changes below, and any thread. */
struct error *tracefs_prepare_changes(struct tracefs *tracefs);

/* `undoing` is written the same way in the end. NULL writes back what the file now says. */
struct error *tracefs_set(struct tracefs *tracefs, const char *path, const char *text,
			  const char *undoing);
struct error *tracefs_append(struct tracefs *tracefs, const char *path, const char *text,
			     const char *undoing);
struct error *tracefs_make_directory(struct tracefs *tracefs, const char *path);
