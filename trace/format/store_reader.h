/*
 * store_reader: reads the catalog and the index of chunks from a file in our own format.
 *
 * It stops at the first chunk that is incomplete or damaged, and keeps what came before.
 */
#pragma once

#include "trace/recording.h"

/* No stack in a recording is deeper. */
#define STORE_MAX_DEPTH (1U << 24)

/* Reads from recording->fd. `path` is for messages. */
struct error *store_read(struct recording *recording, const char *path);
